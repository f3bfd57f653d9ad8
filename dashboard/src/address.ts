/** Each view's state is in the part of the address after `#`, so that it can be shared. */

type Changes = Record<string, string | number | null | undefined>;

export const asked = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export function address(changes: Changes, from = new URLSearchParams()): string {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") from.delete(key);
    else from.set(key, String(value));
  }
  return `#${from.toString().replaceAll("%2F", "/")}`;
}

/** Notes a change within a view. It adds nothing to the browser's history. */
export function remember(changes: Changes): void {
  history.replaceState(null, "", address(changes, asked()));
}
