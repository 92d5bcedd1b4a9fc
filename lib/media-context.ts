/** What the tools for pictures and speech stand on, and which engine does each job here. Starts and sends nothing. */
import { isOn } from './core-env.ts';
import type { Model } from './core-model.ts';
import type { Person } from './core-person.ts';
import type { Endpoint } from './model-wire.ts';
import { SYSTEM } from './sys-platform.ts';
import type { Scope } from './sys-scope.ts';
import { endpointState, type ServiceAccess } from './sys-service.ts';
import { findProgram } from './sys-which.ts';
import type { Workspace } from './workspace-files.ts';
import type { Paths } from './workspace-path.ts';

export interface MediaContext extends ServiceAccess {
  paths: Paths;
  scope: Scope;
  workspace: Workspace;
  /** The flag under which no program may start, if any. */
  noCommands: string | undefined;
  /** Is asked before a prompt goes to a public service. */
  person?: Person | undefined;
  /** The run's provider, if its row has `servesMedia`. */
  router: Endpoint | undefined;
  /** The model that looks at pictures. */
  visionModel: Model | undefined;
  /** Why a model may not be used, if it may not. */
  refusal(model: string): string | undefined;
  /** What is left of the budget. */
  remainingUsd(): number;
}

export type SpeechEngine<Program extends string = string> =
  | { kind: 'endpoint'; variable: string }
  | { kind: 'program'; name: Program; path: string }
  | { kind: 'router'; router: Endpoint; model: string };

export const EXPAND_ENDPOINTS = ['MODAL_FLUX_URL', 'MODAL_FLUX_RESULT_URL'];
export const EDIT_ENDPOINTS = ['MODAL_SELECT_URL', ...EXPAND_ENDPOINTS];

export const SPEAKER_FIX = 'Install espeak-ng, or set MODAL_TTS_URL and ACUVO_MEDIA_SECRET.';
export const LISTENER_FIX = 'Install whisper.cpp and name its .bin model in ACUVO_WHISPER_MODEL.';

export function engineName(engine: SpeechEngine): string {
  if (engine.kind === 'endpoint') return engine.variable;
  return engine.kind === 'program' ? engine.name : engine.model;
}

export const reaches = ({ env, uploads }: MediaContext, variables: string[]): boolean =>
  !uploads && variables.every((variable) => endpointState(env, variable) === 'ready');

function routed({ router, uploads, refusal }: MediaContext, model: string) {
  return router && !uploads && !refusal(model) ? { kind: 'router' as const, router, model } : undefined;
}

function firstEngine<Program extends string>(
  mediaContext: MediaContext,
  variable: string,
  programs: Program[],
  model: string,
): SpeechEngine<Program> | undefined {
  if (reaches(mediaContext, [variable])) return { kind: 'endpoint', variable };
  for (const name of mediaContext.noCommands ? [] : programs) {
    const path = findProgram(name, mediaContext.env);
    if (path) return { kind: 'program', name, path };
  }
  return routed(mediaContext, model);
}

export function speaker(mediaContext: MediaContext) {
  const { env } = mediaContext;
  const programs: ('piper' | 'say' | 'espeak-ng')[] = ['espeak-ng'];
  // Elsewhere, `say` is another program. Piper cannot start without a voice.
  if (SYSTEM.hasSay) programs.unshift('say');
  if (env.ACUVO_PIPER_MODEL) programs.unshift('piper');
  return firstEngine(mediaContext, 'MODAL_TTS_URL', programs, env.ACUVO_SPEECH_MODEL || 'hexgrad/kokoro-82m');
}

export function listener(mediaContext: MediaContext) {
  const { env } = mediaContext;
  const program = env.ACUVO_WHISPER_MODEL?.endsWith('.bin') ? 'whisper-cli' : 'whisper';
  return firstEngine(
    mediaContext,
    'MODAL_TRANSCRIBE_URL',
    [program],
    env.ACUVO_TRANSCRIBE_MODEL || 'openai/whisper-large-v3',
  );
}

export type ImageService = 'own' | 'pollinations' | { router: Endpoint; model: string };

export function imageServiceName(service: ImageService): string {
  if (service === 'own') return 'your own instance';
  return service === 'pollinations' ? 'Pollinations' : service.model;
}

/** In the order in which they are tried. A prompt meant for the user's own instance goes nowhere else. */
export function imageServices(mediaContext: MediaContext): ImageService[] {
  const { env, uploads, refusal, person } = mediaContext;
  if (!uploads && env.PERCHANCE_IMAGE_URL?.trim()) return ['own'];
  if (uploads || env.PERCHANCE_IMAGE_URL !== undefined || isOn(env.ACUVO_PRIVATE_IMAGES)) return [];
  const paid = routed(mediaContext, env.ACUVO_IMAGE_MODEL || 'black-forest-labs/flux.2-klein-4b');
  const setting = env.ACUVO_ALLOW_POLLINATIONS;
  const mayBeChosen = setting ? isOn(setting) : person !== undefined;
  const offersPublic = mayBeChosen && !refusal('pollinations');
  return [...(paid ? [paid] : []), ...(offersPublic ? ['pollinations' as const] : [])];
}
