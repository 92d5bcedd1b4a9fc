/** GitHub's runner obeys a log line that starts with `::` or holds `##[`. This keeps shown text from being either. */

/** The runner's comparison may pass over characters that have no width, so they neither hide a mark nor break one. */
const ZERO_WIDTH = /[\p{Cc}\p{Cf}\p{M}\p{Default_Ignorable_Code_Point}]/u;

/** The last three characters of the line so far, without its indentation. */
interface LineEnd {
  text: string;
}

/** The process's two output streams as one, which is what the runner reads after `2>&1`. */
const bothStreams: LineEnd = { text: '' };

function completesMark({ text }: LineEnd, char: string): boolean {
  return (char === ':' && text === ':') || (char === '[' && text.endsWith('##'));
}

function extend(lineEnd: LineEnd, shown: string): void {
  const lastThree = (lineEnd.text + shown).trimStart().slice(-3);
  // A space that the cut has brought to the front is not indentation, so it must survive the next trim.
  lineEnd.text = lastThree.replace(/^\s/, '_');
}

/** For one stream, whose text may come in pieces. A backslash goes in front of the character that would end a mark. */
export function commandGuard(): (text: string) => string {
  const lineEnds = [{ text: '' }, bothStreams];
  function guardChar(char: string): string {
    const shown = lineEnds.some((lineEnd) => completesMark(lineEnd, char)) ? `\\${char}` : char;
    for (const lineEnd of lineEnds) {
      if (char === '\n') lineEnd.text = '';
      else if (!ZERO_WIDTH.test(char)) extend(lineEnd, shown);
    }
    return shown;
  }
  return (text) => text.replace(/./gsu, guardChar);
}

/** The same for a line of JSON, whose value stays as it is. */
export function guardJson(json: string): string {
  return json.replace(/(#[^ -~]*#[^ -~]*)\[/g, '$1\\u005b');
}

export interface Annotation {
  level: 'error' | 'notice';
  /** From the repository's root. */
  file: string;
  line: number;
  endLine: number;
  title: string;
  message: string;
}

/** One line, whatever the texts hold. `printable` takes out the control characters. */
export function annotationCommand(annotation: Annotation, printable: (text: string) => string): string {
  const { level, file, line, endLine, title, message } = annotation;
  const data = (text: string): string => printable(text).replace(/[%\n]/g, encodeURIComponent);
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  const properties = `file=${property(file)},line=${line},endLine=${endLine},title=${property(title)}`;
  return `::${level} ${properties}::${data(message)}`.replace(/(#[^ -~]*#[^ -~]*)\[/g, '$1\\[');
}
