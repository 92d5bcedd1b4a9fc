/**
 * Writes a line for another program to run in a shell of its own choice. On Windows that may be Git's bash, PowerShell or
 * cmd.exe, so the line keeps to what all three read alike: a first word without quotes, and plain text in double quotes.
 */
import { fail, ok, type Result } from './core-result.ts';
import { quote } from './core-text.ts';

const PLAIN_WORD = /^\w[\w:./-]*$/;
/** Inside double quotes, one of the three acts on these. PowerShell takes curly quotes for straight ones. */
const READ_DIFFERENTLY = /["“”„$`%\r\n]|\\\\|\\$/;

export function wordForAnyShell(word: string, platform: string = process.platform): Result<string, 'usage'> {
  if (platform !== 'win32') return ok(quote(word));
  const odd = READ_DIFFERENTLY.exec(word)?.[0];
  if (odd) return fail('usage', `The shells of Windows differ on the ${JSON.stringify(odd)} in: ${word}`);
  return ok(PLAIN_WORD.test(word) ? word : `"${word}"`);
}

/** The words that run `script` in `node`. Both are absolute paths. */
export function nodeForAnyShell(
  node: string,
  script: string,
  platform: string = process.platform,
): Result<string, 'usage'> {
  if (platform !== 'win32') return ok(`${quote(node)} ${quote(script)}`);
  const program = node.replaceAll('\\', '/');
  const argument = wordForAnyShell(script.replaceAll('\\', '/'), platform);
  return argument.ok ? ok(`${PLAIN_WORD.test(program) ? program : 'node'} ${argument.value}`) : argument;
}

/** Put after a command, it makes any failure exit 1. On Windows it is for PowerShell, whose version 5 has no `||`. */
export function failingWithOne(platform: string = process.platform): string {
  return platform === 'win32' ? '; if (-not $?) { exit 1 }' : ' || exit 1';
}
