/** GitHub's runner obeys a log line that starts with `::` or holds `##[`. This keeps shown text from being either. */

/** The runner's comparison may pass over characters that have no width, so they neither hide a mark nor break one. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{M}\p{Default_Ignorable_Code_Point}]/u;

/** The end of the line so far, without its indentation. */
interface Tail {
  text: string;
}

/** Both streams as one, which is what the runner reads after `2>&1`. */
const merged: Tail = { text: '' };

const completesMark = ({ text }: Tail, char: string): boolean =>
  (char === ':' && text === ':') || (char === '[' && text.endsWith('##'));

/** For one stream, whose text may come in pieces. A backslash goes in front of the character that would end a mark. */
export function commandGuard(): (text: string) => string {
  const tails = [{ text: '' }, merged];
  return (text) =>
    text.replace(/./gsu, (char) => {
      const shown = tails.some((tail) => completesMark(tail, char)) ? `\\${char}` : char;
      for (const tail of tails) {
        if (char === '\n') tail.text = '';
        else if (!UNSEEN.test(char)) tail.text = (tail.text + shown).trimStart().slice(-3).replace(/^\s/, '_');
      }
      return shown;
    });
}

/** The same for a line of JSON, whose value stays as it is. */
export const guardJson = (json: string): string => json.replace(/(#[^ -~]*#[^ -~]*)\[/g, '$1\\u005b');
