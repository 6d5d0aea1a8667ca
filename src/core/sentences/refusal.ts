// What the page and the command say of an allocation that the guard refused.
import { megabytes } from '../format';
import { lineNumbers } from '../lines';
import { ENGLISH } from './reasons';
import type { IRecord } from '../record';

export function refusalText(
  { place, refusal }: IRecord,
  trans = ENGLISH
): string | null {
  if (!refusal) {
    return null;
  }
  const refused = !place
    ? trans.__('The guard refused an allocation to keep the kernel alive.')
    : place.first === place.last
      ? trans.__(
          'The guard refused an allocation on line %1 to keep the kernel alive.',
          lineNumbers(place)
        )
      : trans.__(
          'The guard refused an allocation on lines %1 to keep the kernel alive.',
          lineNumbers(place)
        );
  const room = trans.__(
    'The cell began with %1 MB of room. “%2” turns the guard off.',
    megabytes(refusal.room),
    '%cellmeter guardAllocations off'
  );
  return `${refused} ${room}`;
}
