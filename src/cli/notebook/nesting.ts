/** `JSON.stringify` overflows the stack at a few times this depth. */
export const MAX_NESTING = 1000;

/** Whether it has more than `levels` of lists and objects, one inside the other. */
export function isNestedPast(levels: number, value: unknown): boolean {
  return (
    typeof value === 'object' &&
    value !== null &&
    (levels === 0 ||
      Object.values(value).some(part => isNestedPast(levels - 1, part)))
  );
}
