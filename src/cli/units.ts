// Sizes, times and shares as people type them. Undefined is none of those.

/** A comma only groups thousands: "1,5" could be read two ways. */
const NUMBER = String.raw`[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+(?:\.\d*)?|\.\d+`;

const SIZE = new RegExp(
  String.raw`^(${NUMBER})\s*(?:([kmgt])(?:i?b|i)?|b|bytes?)?$`
);
const SHARE = new RegExp(String.raw`^(${NUMBER})\s*%?$`);
const CLOCK = /^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/;

const TIME_UNITS: [names: string, seconds: number][] = [
  ['d|days?', 86_400],
  ['h|hrs?|hours?', 3600],
  ['m|mins?|minutes?', 60],
  ['s|secs?|seconds?', 1],
  ['ms|msecs?|milliseconds?', 0.001]
];
const TIME_PARTS = TIME_UNITS.map(
  ([names]) => String.raw`(?:(${NUMBER})\s*(?:${names})\s*)?`
);
const TIME = new RegExp(`^${TIME_PARTS.join('')}$`);
const SECONDS = new RegExp(`^(?:${NUMBER})$`);

const toNumber = (digits: string) => Number(digits.replaceAll(',', ''));
const finite = (value: number) => (Number.isFinite(value) ? value : undefined);

/** In bytes. Units are binary, with or without the `i`, and a bare number is bytes. */
export function parseSize(text: string): number | undefined {
  const match = SIZE.exec(text.trim().toLowerCase());
  if (!match) {
    return undefined;
  }
  const power = ' kmgt'.indexOf(match[2] ?? ' ');
  return finite(Math.ceil(toNumber(match[1]) * 1024 ** power));
}

/** In seconds, from `90`, `90s`, `1h 30m` or `0:01:30`. */
export function parseDuration(text: string): number | undefined {
  const typed = text.trim().toLowerCase();
  if (SECONDS.test(typed)) {
    return finite(toNumber(typed));
  }
  const clock = CLOCK.exec(typed);
  if (clock) {
    const [hours, minutes, seconds] = clock.slice(1).map(Number);
    return finite(hours * 3600 + minutes * 60 + seconds);
  }
  const counts = typed ? TIME.exec(typed)?.slice(1) : undefined;
  return (
    counts &&
    finite(
      TIME_UNITS.reduce(
        (sum, [, unit], at) => sum + toNumber(counts[at] ?? '0') * unit,
        0
      )
    )
  );
}

/** `20%` and `20` are both 20. */
export function parsePercent(text: string): number | undefined {
  const match = SHARE.exec(text.trim());
  return match ? finite(toNumber(match[1])) : undefined;
}
