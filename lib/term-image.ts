/** The control codes that draw a PNG in the terminals that can. */
import type { Env } from './core-env.ts';

/** Empty elsewhere, and under a multiplexer, which would not pass it on. */
export function imageCodes(png: Buffer, env: Env): string {
  const data = png.toString('base64');
  if (env.TMUX || env.TERM?.startsWith('screen')) return '';
  if (env.TERM_PROGRAM === 'iTerm.app' || env.LC_TERMINAL === 'iTerm2')
    return `\x1b]1337;File=inline=1;size=${png.length};width=80:${data}\x07\n`;
  const chunks = env.TERM === 'xterm-kitty' || env.KITTY_WINDOW_ID ? (data.match(/.{1,4096}/g) ?? []) : [];
  const last = chunks.length - 1;
  return chunks
    .map(
      (chunk, at) =>
        `\x1b_G${at ? '' : 'a=T,f=100,q=2,c=80,'}m=${at < last ? 1 : 0};${chunk}\x1b\\${at < last ? '' : '\n'}`,
    )
    .join('');
}
