/** Finds the browser that is already on this machine, without starting it. */
import { isAbsolute } from 'node:path';
import type { Env } from './core-env.ts';
import { findProgram, isExecutable } from './sys-which.ts';

/** Names to look up on PATH, and absolute paths, in order of preference. */
export function browserCandidates(platform: string, env: Env): string[] {
  if (env.ACUVO_BROWSER) return [env.ACUVO_BROWSER];
  const under = (folders: (string | undefined)[], tails: string[]): string[] =>
    tails.flatMap((tail) => folders.flatMap((folder) => (folder ? [folder + tail] : [])));
  if (platform === 'win32') {
    const programs = ['Google\\Chrome', 'Chromium'].map((name) => `\\${name}\\Application\\chrome.exe`);
    const folders = [env.ProgramFiles, env['ProgramFiles(x86)'], env.LOCALAPPDATA];
    return under(folders, [...programs, '\\Microsoft\\Edge\\Application\\msedge.exe']);
  }
  const names = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'microsoft-edge'];
  if (platform !== 'darwin') return [...names, '/opt/google/chrome/chrome', '/opt/microsoft/msedge/msedge'];
  const apps = ['Google Chrome', 'Chromium', 'Microsoft Edge'].map((app) => `/${app}.app/Contents/MacOS/${app}`);
  return [...under(['/Applications', env.HOME && `${env.HOME}/Applications`], apps), ...names];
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
