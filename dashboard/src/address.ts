/** Each view's state is in the part of the address after `#`, so that it can be shared. */

type Changes = Record<string, string | number | null | undefined>;

export const asked = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

/** A root that the reader has pasted goes along to every view. */
export function address(changes: Changes, from?: URLSearchParams): string {
  if (!from) return address({ ...changes, root: asked().get("root") }, new URLSearchParams());
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") from.delete(key);
    else from.set(key, String(value));
  }
  return `#${from.toString().replaceAll("%2F", "/")}`;
}

/** Notes a change within a view. It adds nothing to the browser's history. */
export function remember(changes: Changes): void {
  history.replaceState(history.state, "", address(changes, asked()));
}
