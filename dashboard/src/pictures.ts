/** A series of any length, reduced to what its plots can show. */

export interface Picture {
  name: string;
  unit: string;
  count: number;
  low: number;
  high: number;
  /** Of equal bins from `low` to `high`. */
  bins: number[];
  /** Samples in their recorded order. Of a long series, the least and greatest of each stretch. */
  positions: number[];
  values: number[];
}

const [FEWEST_BINS, MOST_BINS, MOST_POINTS] = [8, 40, 1000];

export function pictureOf(name: string, unit: string, samples: Float64Array): Picture {
  const count = samples.length;
  const stretch = count <= MOST_POINTS ? 1 : Math.ceil((2 * count) / MOST_POINTS);
  const positions: number[] = [];
  for (let start = 0; start < count; start += stretch) {
    let [least, greatest] = [start, start];
    for (let i = start; i < Math.min(start + stretch, count); i++) {
      if (samples[i] < samples[least]) least = i;
      if (samples[i] > samples[greatest]) greatest = i;
    }
    positions.push(...new Set([Math.min(least, greatest), Math.max(least, greatest)]));
  }
  const values = positions.map((i) => samples[i]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const wanted = Math.min(Math.max(Math.round(2.5 * Math.sqrt(count)), FEWEST_BINS), MOST_BINS);
  const bins = new Array<number>(low < high ? wanted : 1).fill(0);
  for (const sample of samples) {
    const share = (sample / 2 - low / 2) / (high / 2 - low / 2) || 0; // halves cannot overflow
    bins[Math.min(Math.floor(share * bins.length), bins.length - 1)]++;
  }
  return { name, unit, count, low, high, bins, positions, values };
}
