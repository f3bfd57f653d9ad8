/** Which claim of a name is the current one (docs/format.md, "Current claims"). */

import type { Effort } from "../format/effort.ts";
import type { Attempt, Claim, Seal } from "../report.ts";
import type { Place } from "./history.ts";
import { Latest } from "./latest.ts";
import { olderAttempts } from "./repeats.ts";
import { type Claimed, isClaimed, type Standings } from "./standing.ts";

export class Catalog {
  readonly current = new Map<string, Claim>();
  readonly #rivals = new Map<string, Set<Claimed>>();
  /** Two lists of one length take far less memory than an object for each occurrence. */
  readonly #occurrences = new Map<string, { claims: Claimed[]; places: Place[] }>();
  readonly #standings: Standings;

  constructor(places: Place[], standings: Standings, effort: Effort) {
    this.#standings = standings;
    const latest = new Latest<Claimed>(effort);
    for (const place of places) {
      for (const claim of place.entries.filter(isClaimed)) {
        // A report lists the constants of each occurrence.
        effort.pay("item", claim.constants.length);
        const { name } = claim.node;
        latest.add(name, claim, place);
        const occurrences = this.#occurrences.get(name) ?? { claims: [], places: [] };
        this.#occurrences.set(name, occurrences);
        occurrences.claims.push(claim);
        occurrences.places.push(place);
      }
    }
    const olderAttempt = olderAttempts(places, effort);
    for (const name of latest.names()) {
      this.#rivals.set(name, latest.of(name));
      const rivals = [...latest.of(name)].sort((a, b) => (a.node.id < b.node.id ? -1 : 1));
      const shown = rivals.find((rival) => !standings.isWithdrawn(rival)) ?? rivals[0];
      this.current.set(name, standings.report(shown, rivals.length, olderAttempt(shown)));
    }
  }

  attempts(name: string, seals: Seal[]): Attempt[] {
    const rivals = this.#rivals.get(name);
    const current = this.current.get(name);
    const { claims = [], places = [] } = this.#occurrences.get(name) ?? {};
    return claims.map((claim, i) => ({
      claim:
        claim.node.id === current?.id
          ? current
          : this.#standings.report(claim, rivals?.has(claim) ? rivals.size : 1),
      root: places[i].root.id,
      date: seals[places[i].index].date,
    }));
  }
}
