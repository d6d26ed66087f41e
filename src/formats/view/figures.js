// Numbers as text.

const WHOLE_NUMBERS = new Intl.NumberFormat('en');
const ROUNDED_NUMBERS = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const counted = (count, noun) => `${WHOLE_NUMBERS.format(count)} ${noun}${count === 1 ? '' : 's'}`;
export const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(2)}%`;
export const isClock = (profile) => profile.weight_unit === 'nanoseconds';
export const rateUnit = (profile) => (isClock(profile) ? 'percent of one CPU' : 'events a second');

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
  const unit = isClock(profile) ? ' of one CPU' : '';
  return `from ${rate(profile, cost.base)} to ${rate(profile, cost.weight)}${unit} (${change(profile, cost)})`;
}
