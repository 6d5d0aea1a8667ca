import { plainText } from '../output/terminal';

/** One line of text, with the characters that `markup` matches as numeric entities. */
export function withEntities(text: string, markup: RegExp): string {
  return plainText(text).replace(
    markup,
    character => `&#${character.charCodeAt(0)};`
  );
}

export function htmlText(text: string): string {
  return withEntities(text, /[&<>"']/g);
}
