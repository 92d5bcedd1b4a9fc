/** `acuvo --design FILE`: measures a page, with no model and no cost. */

import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { loadSetup } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { stopOf } from './core-event.ts';
import { fail } from './core-result.ts';
import { hostsAt, isAddress, loopbackUrl } from './page-address.ts';
import { findingLine, type Look, lookLines } from './page-findings.ts';
import { lookAt, saveScreenshot } from './page-look.ts';
import { textOf } from './sys-file.ts';
import { pathFrom } from './sys-path.ts';
import { portOf } from './sys-proxy.ts';
import { imageCodes } from './term-image.ts';
import { createPaths, type Paths } from './workspace-path.ts';

const NOT_LOCAL = fail(
  'refused',
  'The browser reaches only files, and servers on this machine such as localhost:3000.',
);

/** A page outside the workspace is served from its own folder, or from as far above as its own links climb. */
function siteOf(own: Paths, path: string): { paths: Paths; path: string } {
  const place = own.resolve(path, 'inside');
  if (place.ok || place.kind !== 'outside') return { paths: own, path };
  const typed = resolve(own.root, path);
  const bare = existsSync(typed) ? typed : typed.replace(/(?<=\.(?:x?html?|svg))[?#].*/i, '');
  if (!existsSync(bare)) return { paths: createPaths('/'), path: typed };
  const file = realpathSync.native(bare);
  // Each run of `../` at the start of a link.
  const climbs = textOf(file).match(/(?<=(?:\b(?:src|href)=|url\(|from )["']?)(?:\.\.\/)+/g) ?? [];
  const site = createPaths(resolve(dirname(file), climbs.sort().at(-1) ?? ''));
  // The site may hold the workspace, whose rules still apply.
  const guarded: Paths['resolve'] = (asked, access) => {
    const inner = own.resolve(resolve(site.root, asked), access);
    return inner.ok || inner.kind === 'outside' ? site.resolve(asked, access) : inner;
  };
  return { paths: { ...site, resolve: guarded }, path: pathFrom(site.root, file) + typed.slice(bare.length) };
}

export async function designCommand(cli: Cli): Promise<number> {
  const path = cli.flags.design ?? '';
  const setup = await loadSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return failEarly(cli, setup);
  const { paths, model, offline, dryRun } = setup.value;
  const url = loopbackUrl(path);
  const site = url ? { paths, path: url.href, allowedHosts: hostsAt(portOf(url)) } : siteOf(paths, path);
  const spec = { ...site, scope: setup.value.scope, env: model.env, signal: cli.signal, offline: offline || dryRun };
  const looked = isAddress(path) && !url ? NOT_LOCAL : await lookAt(spec);
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  const look: Look = looked.ok ? looked.value : { findings: [], limits: [looked.message], notes: [], viewports: [] };
  const { findings, limits, notes, viewports, png } = look;
  const screenshot = (dryRun ? undefined : saveScreenshot(paths, png)) ?? null;
  if (png) cli.screen.draw(imageCodes(Buffer.from(png, 'base64'), cli.env));
  const lines = looked.ok ? lookLines(look, 4000) : [`Could not look. ${looked.message}`];
  for (const line of lines) cli.screen.line(line);
  if (screenshot) cli.screen.line(['dim', `Screenshot: ${screenshot}`]);
  const reported = findings.map((finding) => ({ kind: finding.kind, text: findingLine(finding) }));
  const trustworthy = limits.length === 0;
  return answer(cli, trustworthy && reported.length === 0 ? 0 : 1, {
    path,
    trustworthy,
    findings: reported,
    limits,
    notes,
    viewports,
    screenshot,
  });
}
