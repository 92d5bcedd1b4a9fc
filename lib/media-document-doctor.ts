/** What `--doctor` says about the tools for documents. */
import type { DoctorCheck } from './core-doctor.ts';
import type { MediaContext } from './media-context.ts';
import { endpointCheck } from './media-doctor.ts';
import { findBrowser } from './page-find.ts';
import { findProgram } from './sys-which.ts';

export function documentChecks(mediaContext: MediaContext, offline: boolean): Promise<DoctorCheck[]> {
  const { env, signal, uploads, noCommands } = mediaContext;
  const needed = { 'poppler-utils': 'pdftotext', 'tesseract-ocr': 'tesseract' };
  const absent = Object.entries(needed).flatMap(([name, program]) => (findProgram(program, env) ? [] : [name]));
  async function check(id: string, variable: string, missing: string[], live: string, dark: string) {
    const named = { id, label: id };
    if (!noCommands && missing.length === 0) return { ...named, state: 'live' as const, detail: live, fix: null };
    if (env[variable] && !uploads) return { ...(await endpointCheck(env, variable, offline, signal)), ...named };
    const fix = noCommands ? `Run without ${noCommands}.` : `Install ${missing.join(' and ')}, or set ${variable}.`;
    return { ...named, state: 'dark' as const, detail: dark, fix };
  }
  const reader = (id: string, variable: string) =>
    check(
      id,
      variable,
      absent,
      'Office, CSV, PDF and scans',
      `no ${absent[0] === 'tesseract-ocr' ? '' : 'PDF or '}scans`,
    );
  return Promise.all([
    check('make_document', 'MODAL_PRESS_URL', findBrowser(env) ? [] : ['Chromium'], 'PDF, PNG and PPTX', 'no browser'),
    reader('read_document', 'MODAL_DOC_READ_URL'),
    reader('read_table', env.MODAL_TABLE_READ_URL ? 'MODAL_TABLE_READ_URL' : 'MODAL_DOC_READ_URL'),
  ]);
}
