/** What `--doctor` says about the tools for pictures, speech and documents. It sends no secret and spends nothing. */
import { type DoctorCheck, doctorLine } from './core-doctor.ts';
import {
  EDIT_ENDPOINTS,
  EXPAND_ENDPOINTS,
  engineName,
  imageServiceName,
  imageServices,
  LISTENER_FIX,
  listener,
  type MediaContext,
  SPEAKER_FIX,
  type SpeechEngine,
  speaker,
} from './media-context.ts';
import { VISION_MODEL } from './model-price.ts';
import { findBrowser } from './page-find.ts';
import { requestJson } from './sys-http.ts';
import { endpointState, serviceUrl } from './sys-service.ts';
import { findProgram } from './sys-which.ts';

const PROBE_MS = 8000;

/** The worst first. */
const STATES: DoctorCheck['state'][] = ['broken', 'dark', 'live'];
/** The packages that documents are read with, each with a program by which it is known. */
const READER_PROGRAMS = { 'poppler-utils': 'pdftotext', 'tesseract-ocr': 'tesseract' };

/** With `offline`, no service is asked. */
type DoctorContext = MediaContext & { offline: boolean };

async function probe(
  { env, offline, signal }: DoctorContext,
  tool: string,
  variable: string,
  path = '',
): Promise<DoctorCheck> {
  const url = serviceUrl(env, variable, path);
  if (!url.ok) return doctorLine(tool, 'broken', url.message, `Correct ${variable}.`);
  const { host } = url.value;
  if (offline) return doctorLine(tool, 'dark', `${host}, not checked`, 'Run --doctor without --offline.');
  const answer = await requestJson({ url: url.value, env, signal, silenceMs: PROBE_MS });
  // These take only POST, so a refusal of the method shows that one is there.
  if (answer.ok && (answer.value.status === 405 || answer.value.status < 300)) return doctorLine(tool, 'live', host);
  const fault = answer.ok ? `${host} answered with status ${answer.value.status}` : answer.message;
  return doctorLine(tool, 'broken', fault, `Start the service, or correct ${variable}.`);
}

async function endpointLine(context: DoctorContext, tool: string, variable: string): Promise<DoctorCheck> {
  const state = endpointState(context.env, variable);
  if (state === 'ready') return probe(context, tool, variable);
  if (state === 'unset') return doctorLine(tool, 'dark', 'not set up', `Set ${variable} and ACUVO_MEDIA_SECRET.`);
  return doctorLine(tool, 'dark', `${variable} has no secret`, 'Set ACUVO_MEDIA_SECRET.');
}

function barredLine({ uploads }: DoctorContext, tool: string): DoctorCheck {
  return doctorLine(tool, 'dark', `off under ${uploads}`, 'Run without it.');
}

/** For a tool that needs all of these endpoints. */
async function worstEndpointLine(context: DoctorContext, tool: string, variables: string[]): Promise<DoctorCheck> {
  if (context.uploads) return barredLine(context, tool);
  const lines = await Promise.all(variables.map((variable) => endpointLine(context, tool, variable)));
  const [worst] = lines.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  return worst as DoctorCheck;
}

function visionLine({ env, router, refusal }: DoctorContext): DoctorCheck {
  const named = env.ACUVO_VISION_MODEL;
  const doubt = refusal(named || VISION_MODEL) ?? (named || router ? undefined : 'only if the model takes images');
  if (doubt) return doctorLine('read_image', 'dark', doubt, 'Name one in ACUVO_VISION_MODEL.');
  return doctorLine('read_image', 'live', named || `the run's model, or else ${VISION_MODEL}`);
}

async function speechLine(
  context: DoctorContext,
  tool: string,
  engine: SpeechEngine | undefined,
  variable: string,
  fix: string,
): Promise<DoctorCheck> {
  if (engine && engine.kind !== 'endpoint') return doctorLine(tool, 'live', engineName(engine));
  if (context.env[variable]) return worstEndpointLine(context, tool, [variable]);
  return doctorLine(tool, 'dark', 'no engine', fix);
}

async function drawingLine(context: DoctorContext): Promise<DoctorCheck> {
  const tool = 'generate_image';
  const services = imageServices(context);
  if (services[0] === 'own') return probe(context, tool, 'PERCHANCE_IMAGE_URL', '/generate');
  if (services[0]) return doctorLine(tool, 'live', `${services.map(imageServiceName).join(', then ')} (not contacted)`);
  if (context.uploads) return barredLine(context, tool);
  const fix = 'Set PERCHANCE_IMAGE_URL, or ACUVO_ALLOW_POLLINATIONS=1 for a public service.';
  return doctorLine(tool, 'dark', 'no service is chosen', fix);
}

/** A line for each tool for pictures and speech. Only the user's own endpoints are asked anything. */
export function mediaChecks(mediaContext: MediaContext, offline: boolean): Promise<DoctorCheck[]> {
  const context = { ...mediaContext, offline };
  return Promise.all([
    visionLine(context),
    speechLine(context, 'speak', speaker(context), 'MODAL_TTS_URL', SPEAKER_FIX),
    speechLine(context, 'transcribe', listener(context), 'MODAL_TRANSCRIBE_URL', LISTENER_FIX),
    drawingLine(context),
    worstEndpointLine(context, 'edit_image', EDIT_ENDPOINTS),
    worstEndpointLine(context, 'expand_image', EXPAND_ENDPOINTS),
  ]);
}

/** What a tool for documents needs of this machine. */
interface LocalNeeds {
  /** What is to be installed. */
  missing: string[];
  /** The line's detail when the tool can work here, and when it cannot. */
  whenLive: string;
  whenDark: string;
}

/** `variable` names the service that stands in for the programs. */
async function documentLine(
  context: DoctorContext,
  tool: string,
  variable: string,
  { missing, whenLive, whenDark }: LocalNeeds,
): Promise<DoctorCheck> {
  const { env, uploads, noCommands } = context;
  if (!noCommands && missing.length === 0) return doctorLine(tool, 'live', whenLive);
  if (env[variable] && !uploads) return endpointLine(context, tool, variable);
  const fix = noCommands ? `Run without ${noCommands}.` : `Install ${missing.join(' and ')}, or set ${variable}.`;
  return doctorLine(tool, 'dark', whenDark, fix);
}

export function documentChecks(mediaContext: MediaContext, offline: boolean): Promise<DoctorCheck[]> {
  const context = { ...mediaContext, offline };
  const { env } = context;
  const making = {
    missing: findBrowser(env) ? [] : ['Chromium'],
    whenLive: 'PDF, PNG and PPTX',
    whenDark: 'no browser',
  };
  const missing = Object.entries(READER_PROGRAMS).flatMap(([name, program]) => (findProgram(program, env) ? [] : name));
  const lacksOnlyOcr = missing[0] === 'tesseract-ocr';
  const reading = {
    missing,
    whenLive: 'Office, CSV, PDF and scans',
    whenDark: lacksOnlyOcr ? 'no scans' : 'no PDF or scans',
  };
  const tableService = env.MODAL_TABLE_READ_URL ? 'MODAL_TABLE_READ_URL' : 'MODAL_DOC_READ_URL';
  return Promise.all([
    documentLine(context, 'make_document', 'MODAL_PRESS_URL', making),
    documentLine(context, 'read_document', 'MODAL_DOC_READ_URL', reading),
    documentLine(context, 'read_table', tableService, reading),
  ]);
}
