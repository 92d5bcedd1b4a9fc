/** `acuvo --design FILE`: measures a page, with no model and no cost. */
import { loadSetup } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-record.ts';
import { stopOf } from './core-event.ts';
import { findingLine, type Look, lookLines } from './page-findings.ts';
import { lookAt, saveScreenshot } from './page-look.ts';
import { imageCodes } from './term-image.ts';

export async function designCommand(cli: Cli, path: string): Promise<number> {
  const setup = await loadSetup(cli.flags, cli.env);
  if (!setup.ok) return failEarly(cli, setup);
  const { paths, model, offline, dryRun } = setup.value;
  const looked = await lookAt({ paths, env: model.env, signal: cli.signal, path, offline: offline || dryRun });
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  const look: Look = looked.ok ? looked.value : { findings: [], limits: [looked.message], notes: [], viewports: [] };
  const { findings, limits, notes, viewports, png } = look;
  const screenshot = (dryRun ? undefined : saveScreenshot(paths, png)) ?? null;
  if (png) cli.screen.draw(imageCodes(Buffer.from(png, 'base64'), cli.env));
  for (const line of looked.ok ? lookLines(look, 4000) : [`Could not look. ${looked.message}`]) cli.screen.line(line);
  if (screenshot) cli.screen.line(['dim', `Screenshot: ${screenshot}`]);
  const told = findings.map((finding) => ({ kind: finding.kind, text: findingLine(finding) }));
  const trustworthy = limits.length === 0;
  return answer(cli, trustworthy && told.length === 0 ? 0 : 1, {
    path,
    trustworthy,
    findings: told,
    limits,
    notes,
    viewports,
    screenshot,
  });
}
