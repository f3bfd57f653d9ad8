/** Which claim of a name is the current one (docs/format.md, "Current claims"). */

import type { Effort } from "../format/effort.ts";
import type { Id } from "../format/nodes.ts";
import type { Attempt, Claim, Seal } from "../report.ts";
import type { Entry } from "./derive.ts";
import { type Place, reaches } from "./history.ts";
import { type Claimed, isClaimed, type Standings } from "./standing.ts";

interface Occurrence {
  claim: Claimed;
  place: Place;
}

export class Catalog {
  readonly #names = new Map<string, { all: Occurrence[]; latest: Occurrence[] }>();
  readonly #standings: Standings;

  constructor(places: Place[], entries: Map<Id, Entry>, standings: Standings, effort: Effort) {
    this.#standings = standings;
    for (const place of places) {
      for (const id of place.nodes) {
        const claim = entries.get(id) as Entry;
        if (!isClaimed(claim)) continue;
        // A report lists the constants of each occurrence.
        effort.pay("item", claim.constants.length);
        const name = this.#names.get(claim.node.name) ?? { all: [], latest: [] };
        this.#names.set(claim.node.name, name);
        const occurrence = { claim, place };
        name.all.push(occurrence);
        name.latest = name.latest.filter((earlier) => !reaches(place, earlier.place, effort));
        name.latest.push(occurrence);
      }
    }
  }

  current(): Claim[] {
    return [...this.#names.keys()].map((name) => {
      const rivals = [...this.#rivals(name)].sort((a, b) => (a.node.id < b.node.id ? -1 : 1));
      const shown = rivals.find((rival) => !this.#standings.isWithdrawn(rival)) ?? rivals[0];
      return this.#standings.report(shown, rivals.length);
    });
  }

  attempts(name: string, seals: Seal[]): Attempt[] {
    const rivals = this.#rivals(name);
    return (this.#names.get(name)?.all ?? []).map(({ claim, place }) => ({
      claim: this.#standings.report(claim, rivals.has(claim) ? rivals.size : 1),
      root: place.root.id,
      date: seals[place.index].date,
    }));
  }

  #rivals(name: string): Set<Claimed> {
    return new Set(this.#names.get(name)?.latest.map(({ claim }) => claim));
  }
}
