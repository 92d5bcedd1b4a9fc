/** The control codes that draw a PNG in the terminals that can. */
import type { Env } from './core-env.ts';

function itermCodes(png: Buffer): string {
  return `\x1b]1337;File=inline=1;size=${png.length};width=80:${png.toString('base64')}\x07\n`;
}

/** kitty takes at most 4096 characters at a time. */
function kittyCodes(png: Buffer): string {
  const chunks = png.toString('base64').match(/.{1,4096}/g) ?? [];
  const codes = chunks.map((chunk, index) => {
    // Send and show, as a PNG, with no reply, 80 columns wide.
    const settings = index === 0 ? 'a=T,f=100,q=2,c=80,' : '';
    const isLast = index === chunks.length - 1;
    return `\x1b_G${settings}m=${isLast ? 0 : 1};${chunk}\x1b\\${isLast ? '\n' : ''}`;
  });
  return codes.join('');
}

/** Empty in other terminals, and under a multiplexer, which would not pass the codes on. */
export function imageCodes(png: Buffer, env: Env): string {
  if (env.TMUX || env.TERM?.startsWith('screen')) return '';
  if (env.TERM_PROGRAM === 'iTerm.app' || env.LC_TERMINAL === 'iTerm2') return itermCodes(png);
  if (env.TERM === 'xterm-kitty' || env.KITTY_WINDOW_ID) return kittyCodes(png);
  return '';
}
