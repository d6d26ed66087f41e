// Times as text, in the time zone of the perfpin that wrote the profile. That is the zone in which
// it reads typed times and writes its messages, whatever the browser's is. Times are ms since the epoch.

export const milliseconds = (ns) => ns / 1e6;

export class Zone {
  // periods has an entry for each change of the clocks, in order.
  constructor(periods) {
    this.periods = periods;
  }

  #periodAt(time) {
    return this.periods.findLast((period) => milliseconds(period.from_ns) <= time) ?? this.periods[0];
  }

  offsetAt(time) {
    return 1000 * this.#periodAt(time).utc_offset;
  }

  #suffix(time) {
    const offset = this.offsetAt(time);
    return `${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
  }

  // As in 2026-01-31T14:05:30.000+01:00.
  format(time) {
    const local = new Date(time + this.offsetAt(time)).toISOString();
    return this.offsetAt(time) ? local.replace('Z', this.#suffix(time)) : local;
  }

  toString() {
    const names = this.periods.map(({ name, from_ns: from }) =>
      (name === 'UTC' ? name : `${name} (UTC${this.#suffix(milliseconds(from))})`));
    return [...new Set(names)].join(', then ');
  }
}
