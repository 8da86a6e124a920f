// The site's units. A status has litres, L/s and fractions of full speed, and the plant's layout has a scale for each.

import { figure, unknown } from './dom.js';

// convert returns a value as a scale shows it, or null if there is none.
export function convert({ points }, value) {
  if (value == null) return null;
  let k = 1;
  while (k < points.length - 1 && points[k][0] < value) k++;
  const [fromValue, fromShown] = points[k - 1];
  const [toValue, toShown] = points[k];
  return fromShown + (value - fromValue) * (toShown - fromShown) / (toValue - fromValue);
}

// digits writes a value on a scale, with the decimals that suit a quantity that goes up to most.
export const digits = (scale, value, most) => figure(convert(scale, value), convert(scale, most));

// mark writes a figure from the plant file, such as a limit, without the last digits that converting adds.
export const mark = shown => `${+shown.toPrecision(6)}`;

// speedText writes a mover's speed with its unit.
export function speedText({ speed_scale: scale }, speed) {
  if (speed == null) return unknown;
  const number = digits(scale, speed, 1);
  return scale.unit === '%' ? `${number}%` : `${number} ${scale.unit}`;
}
