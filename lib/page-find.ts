/** Finds the browser that is already on this machine, without starting it. */
import { isAbsolute } from 'node:path';
import type { Env } from './core-env.ts';
import { findProgram, isExecutable } from './sys-which.ts';

const COMMANDS = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'microsoft-edge'];
const LINUX_PATHS = ['/opt/google/chrome/chrome', '/opt/microsoft/msedge/msedge'];
const MAC_PROGRAMS = [
  '/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Chromium.app/Contents/MacOS/Chromium',
  '/Microsoft Edge.app/Contents/MacOS/Microsoft Edge',
];
const WINDOWS_PROGRAMS = [
  '\\Google\\Chrome\\Application\\chrome.exe',
  '\\Chromium\\Application\\chrome.exe',
  '\\Microsoft\\Edge\\Application\\msedge.exe',
];

function inEachFolder(programs: string[], folders: (string | undefined)[]): string[] {
  return programs.flatMap((program) => folders.filter(Boolean).map((folder) => folder + program));
}

/** Names to look up on PATH, and absolute paths, in order of preference. */
export function browserCandidates(platform: string, env: Env): string[] {
  if (env.ACUVO_BROWSER) return [env.ACUVO_BROWSER];
  if (platform === 'win32')
    return inEachFolder(WINDOWS_PROGRAMS, [env.ProgramFiles, env['ProgramFiles(x86)'], env.LOCALAPPDATA]);
  if (platform === 'darwin')
    return [...inEachFolder(MAC_PROGRAMS, ['/Applications', env.HOME && `${env.HOME}/Applications`]), ...COMMANDS];
  return [...COMMANDS, ...LINUX_PATHS];
}

export function findBrowser(env: Env): string | undefined {
  for (const name of browserCandidates(process.platform, env)) {
    const found = isAbsolute(name) ? isExecutable(name) && name : findProgram(name, env);
    if (found) return found;
  }
  return undefined;
}

export function noBrowser({ ACUVO_BROWSER: named }: Env): string {
  return named
    ? `ACUVO_BROWSER names \`${named}\`, which is not a program. Correct or unset it.`
    : 'No browser was found. Install Chrome, Chromium or Edge, or name one in ACUVO_BROWSER.';
}
