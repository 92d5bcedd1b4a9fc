import { modelWasTold } from './core-event.ts';
import { redact } from './core-redact.ts';
import { listed } from './core-text.ts';
import { findingLine, type Look, lookLines } from './page-findings.ts';
import { type Case, combineWeighings, failed, type Objection, type Weighing } from './verdict-case.ts';
import { affectedPages, UNBUILT } from './verdict-page-files.ts';

const MAX_PAGES = 8;

/** The defects of a page that works, less those that the model has read in a look of its own. */
function pageAdvice(name: string, look: Look, { settings: { log, secrets } }: Case): Objection[] {
  const findings = look.findings.filter((finding) => !modelWasTold(log, redact(findingLine(finding), secrets)));
  if (findings.length === 0) return [];
  const lines = lookLines({ findings, limits: [], notes: [], viewports: look.viewports });
  return [{ kind: 'page', text: redact(`\`${name}\` works in a browser, but shows:\n${lines.join('\n')}`, secrets) }];
}

async function weighPage(path: string, work: Case): Promise<Weighing> {
  const { policy, signal, secrets } = work.settings;
  const { paths, scope, env } = policy;
  const { lookAt } = await import('./page-look.ts');
  const look = await lookAt({ paths, scope, env, signal, path, offline: policy.sandbox?.setting === 'offline' });
  const seen = redact(look.ok ? lookLines(look.value).join('\n') : `Could not look. ${look.message}`, secrets);
  const fatal = look.ok && look.value.findings.find((finding) => finding.fatal);
  const screenshots = look.ok && look.value.png ? [{ page: path, png: look.value.png }] : [];
  if (fatal) {
    const broken = `\`${path}\` does not work in a browser:`;
    const detail = redact(`${broken} ${findingLine(fatal)}`, secrets);
    return {
      reasons: [failed('page-broken', detail, { spots: [{ path }] })],
      told: [`${broken}\n${seen}`],
      screenshots,
    };
  }
  const seenWhole = look.ok && look.value.limits.length === 0;
  return {
    notes: [`${path}: ${seen.replaceAll('\n', ' · ')}`],
    untested: seenWhole ? [] : [path],
    advice: look.ok ? pageAdvice(path, look.value, work) : [],
    screenshots,
  };
}

/** `served` are the files that were seen through the project's dev server. */
export async function weighPages(work: Case, served: readonly string[]): Promise<Weighing> {
  const { pages, skipped } = affectedPages(work, served);
  const weighings: Weighing[] = [
    {
      notes: [...skipped].map(([why, paths]) => `Not looked at in a browser (${why}): ${listed(paths)}.`),
      untested: [...pages.slice(MAX_PAGES), ...(skipped.get(UNBUILT) ?? [])],
    },
  ];
  for (const path of pages.slice(0, MAX_PAGES)) {
    const weighing = await weighPage(path, work);
    weighings.push(weighing);
  }
  return combineWeighings(weighings);
}
