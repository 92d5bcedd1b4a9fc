/** Tells a fault of the change from what these surroundings lack: a package, a variable or the network. */
import { matchesAny } from './core-glob.ts';
import { isFaultOfCode, saysWhatItLacks } from './page-health.ts';
import { type App, lacksOf, staleBuildOf } from './verdict-apps.ts';
import type { Case } from './verdict-case.ts';
import { missingDependencies, upgradesIn } from './verdict-dependencies.ts';
import type { Seen } from './verdict-page-trial.ts';

/** Each gives the reason why it is not held against the change, if there is one. */
export interface Excuses {
  forPage(seen: Pick<Seen, 'faults' | 'status' | 'serverLacksNetwork'>): string | undefined;
  /** For a server that ended as it started. */
  forStart(output: string): string | undefined;
}

const REFUSED_BY_SYSTEM = [/\b(?:EADDRINUSE|EACCES|EPERM|EROFS|ENOSPC|EMFILE|ENOMEM)\b/, /already in use/i];

export async function excusesFor(work: Case, app: App | undefined, files: readonly string[]): Promise<Excuses> {
  const lacks = app && lacksOf(app, files, work);
  const staleBuild = app && staleBuildOf(app, files, work);
  const uninstalled = await missingDependencies(work.changed, work.settings);
  const upgraded = upgradesIn(work.changed);

  function forPackages(text: string): string | undefined {
    if (staleBuild !== undefined) return `it may load what was built in ${staleBuild || './'} before the change`;
    const missing = uninstalled.find((name) => text.includes(name));
    if (missing) return `${missing} is declared and not installed`;
    const named = upgraded.find((name) => text.includes(name) && /export|import|resolve/i.test(text));
    return named && `the installed ${named} may not be the version that is now declared`;
  }

  return {
    forPage({ faults, status, serverLacksNetwork }) {
      const ofPackages = forPackages(faults.map(({ text }) => text).join('\n'));
      if (ofPackages || faults.some(isFaultOfCode)) return ofPackages;
      if (serverLacksNetwork) return 'its server calls a service that cannot be reached here';
      return lacks?.always ?? (status >= 500 ? lacks?.onServer : undefined);
    },
    forStart(output) {
      const isHindered = saysWhatItLacks(output) || matchesAny(output, REFUSED_BY_SYSTEM);
      if (isHindered) return 'it lacks something here';
      return forPackages(output) ?? lacks?.always;
    },
  };
}
