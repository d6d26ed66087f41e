// Numbers as text.

const WHOLE_NUMBERS = new Intl.NumberFormat('en');
const ROUNDED_NUMBERS = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const counted = (count, noun) => `${WHOLE_NUMBERS.format(count)} ${noun}${count === 1 ? '' : 's'}`;
export const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(2)}%`;
export const isClock = (profile) => profile.weight_unit === 'nanoseconds';
// A weight of one second in each second is that of one of these.
export const clockUnit = (profile) => (profile.has_waits ? 'thread' : 'CPU');
export const rateUnit = (profile) => (isClock(profile) ? `percent of one ${clockUnit(profile)}` : `${profile.weight_unit} a second`);

export function duration(ns) {
  const seconds = ns / 1e9;
  if (seconds < 1) return `${ROUNDED_NUMBERS.format(1000 * seconds)} ms`;
  if (seconds < 120) return `${ROUNDED_NUMBERS.format(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 120 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), SIZE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${SIZE_UNITS[power]}`;
}

// Waits and allocations differ in size, so their number says little.
export function amount(profile, cost) {
  if (profile.weight_unit === 'bytes') return byteSize(cost.weight);
  return profile.has_waits ? duration(cost.weight) : counted(cost.samples, 'sample');
}

// A weight over the profile's duration, in rateUnit().
export function rate(profile, weight) {
  return isClock(profile) ? percent(weight, profile.duration_ns)
    : `${ROUNDED_NUMBERS.format(Number((1e9 * weight / profile.duration_ns).toFixed(6)))}/s`;
}

// How a cost differs from the base's. What prints as zero has no direction.
export function change(profile, { weight, base }) {
  const size = rate(profile, Math.abs(weight - base));
  return `${weight < base && parseFloat(size) ? '-' : '+'}${size}`;
}

export function describeChange(profile, cost) {
  const unit = isClock(profile) ? ` of one ${clockUnit(profile)}` : '';
  return `from ${rate(profile, cost.base)} to ${rate(profile, cost.weight)}${unit} (${change(profile, cost)})`;
}
