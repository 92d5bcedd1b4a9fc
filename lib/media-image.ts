/** Draws a picture from a prompt, and has the vision model review it. */
import { isOn } from './core-env.ts';
import { dig } from './core-json.ts';
import { declined } from './core-person.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { formatCount, oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { type ImageService, imageServiceName, imageServices, type MediaContext } from './media-context.ts';
import { fromBase64, type Media, produce, recognise } from './media-file.ts';
import { callRouter, download } from './media-paid.ts';
import { askAboutPicture } from './media-vision.ts';
import { cleanKey } from './model-address.ts';
import { bearer, wellFormed } from './model-wire.ts';
import { announce, postJson, serviceUrl } from './sys-service.ts';

interface ImageRequest {
  prompt: string;
  width: number;
  height: number;
}

const MAX_PROMPT_CHARS = 2000;
/** Its present address wants a key. Its older one takes none, and may be closed. */
const POLLINATIONS = 'https://gen.pollinations.ai';
const KEYLESS_POLLINATIONS = 'https://image.pollinations.ai';
const POLLINATIONS_KEY_FIX =
  'It may want a key: make one at https://enter.pollinations.ai, and set POLLINATIONS_API_KEY.';
/** The default model's price, and an allowance for one whose price is not known. */
const USD_DEFAULT = 0.015;
const USD_OTHER = 0.04;
const ASPECTS = ['1:1', '4:3', '3:4', '3:2', '2:3', '16:9', '9:16', '21:9'];
const DIRECTION =
  'One clear subject, deliberate composition, coherent light and palette. No text, letters or watermark.';
const REVIEW = `Is this picture fit to publish? It must show what was asked for, without garbled lettering or deformed shapes.
Begin your answer with GOOD, or with BAD and then the main fault in a few words. What was asked for:`;

const QUOTED = `(?:"[^"]*"|“[^”]*”|'[^']*')`;
const WRITING = String.raw`(?:with|and|featuring|showing) (?:\w+ ){0,3}?(?:text|words?|lettering|caption|title|headline|slogan|tagline)\b`;
const SAYS = '(?:that|which) (?:says|reads)';
/** Words such as "reading" and "text" count only where what follows shows that they ask for writing. */
const LETTERING = new RegExp(
  `,? ?\\b(?:(?:${WRITING}(?: (?:${SAYS}|saying|reading))?|${SAYS}|saying|reading|labell?ed|titled):? ${QUOTED}` +
    `|(?:${WRITING} )?${SAYS} [^,.;]+|${WRITING}(?::? (?:saying|reading|[A-Z])[^,.;]*|(?=[,.;]|$)))`,
  'g',
);

/** Image models garble writing, which is better laid over the picture afterwards. */
export const withoutLettering = (prompt: string): string => prompt.replace(LETTERING, '').trim();

function nearestAspect({ width, height }: ImageRequest): string {
  const gap = (aspect: string): number => {
    const [across = 1, down = 1] = aspect.split(':').map(Number);
    return Math.abs(Math.log((across * height) / (down * width)));
  };
  return ASPECTS.reduce((best, aspect) => (gap(aspect) < gap(best) ? aspect : best));
}

const noConsent = (): { always: boolean } => ({ always: false });

/** Gives the refusal, unless the user has chosen Pollinations: by the setting, or when shown this prompt. */
async function askForPollinations({ env, person, scope }: MediaContext, prompt: string): Promise<Failure | undefined> {
  const consent = scope.once(noConsent);
  if (consent.always || isOn(env.ACUVO_ALLOW_POLLINATIONS)) return undefined;
  const answer = await person?.approve({
    about: 'other',
    question: `Send this prompt to Pollinations, a public service? "${prompt}"`,
    always: 'and stop asking in this session',
  });
  if (answer?.choice === 'always') consent.always = true;
  if (answer && answer.choice !== 'no') return undefined;
  return declined('to send the prompt to Pollinations', answer?.correction, 'Go on without the picture.');
}

async function drawWithPollinations(mediaContext: MediaContext, request: ImageRequest): Promise<Result<Media>> {
  const { env, signal } = mediaContext;
  const { prompt, width, height } = request;
  const typedKey = cleanKey(env.POLLINATIONS_API_KEY, 'POLLINATIONS_API_KEY');
  if (!typedKey.ok) return typedKey;
  const key = typedKey.value;
  // The encoder would throw on half of a surrogate pair.
  const path = `/${key ? 'image' : 'prompt'}/${encodeURIComponent(wellFormed(prompt))}`;
  const url = serviceUrl(env, 'ACUVO_POLLINATIONS_URL', path, key ? POLLINATIONS : KEYLESS_POLLINATIONS);
  if (!url.ok) return url;
  url.value.search = `width=${width}&height=${height}&nologo=true`;
  const refused =
    (await askForPollinations(mediaContext, prompt)) ??
    announce(mediaContext, 'a prompt for Pollinations, a public service,', url.value);
  if (refused) return refused;
  const reply = await download({ url: url.value, env, signal, headers: bearer({ key }) }, key);
  if (reply.ok) return recognise('image', reply.value.bytes, `What ${url.value.host} sent`);
  return key ? reply : fail(reply.kind, `${reply.message} ${POLLINATIONS_KEY_FIX}`);
}

async function drawWith(
  mediaContext: MediaContext,
  service: ImageService,
  request: ImageRequest,
): Promise<Result<Media>> {
  const { env } = mediaContext;
  const { prompt } = request;
  if (service === 'own') {
    const url = serviceUrl(env, 'PERCHANCE_IMAGE_URL', '/generate');
    if (!url.ok) return url;
    const refused = announce(mediaContext, 'a prompt', url.value);
    if (refused) return refused;
    const reply = await postJson(mediaContext, url.value, { ...request }, env.PERCHANCE_IMAGE_TOKEN?.trim());
    return reply.ok ? fromBase64('image', reply.value.image_b64, url.value.host) : reply;
  }
  if (service === 'pollinations') return drawWithPollinations(mediaContext, request);
  const fields = { prompt, aspect_ratio: nearestAspect(request) };
  const estimateUsd = env.ACUVO_IMAGE_MODEL ? USD_OTHER : USD_DEFAULT;
  const reply = await callRouter(mediaContext, service, { path: 'images', what: 'a prompt', estimateUsd, fields });
  return reply.ok ? fromBase64('image', dig(reply.value.json, 'data', 0, 'b64_json'), service.model) : reply;
}

/** What the vision model makes of the picture, as a sentence. `fault` is set if it objects. */
async function reviewOf(
  mediaContext: MediaContext,
  picture: Media,
  subject: string,
): Promise<{ review: string; fault?: string }> {
  const answer = await askAboutPicture(mediaContext, picture, `${REVIEW} ${subject}`);
  if (!answer.ok) return { review: `Not reviewed: ${answer.message}` };
  const [, verdict, why = ''] = /^\W*(GOOD|BAD)\b\W*(.*)/is.exec(answer.value) ?? [];
  if (!verdict) return { review: 'Not reviewed: the vision model gave no verdict.' };
  if (verdict.toUpperCase() === 'GOOD') return { review: 'It passed review.' };
  const fault = oneLine(why, 200) || 'no reason given';
  return { review: `The review found a fault: ${fault}`, fault };
}

/** Takes the picture from the first of `services` that gives one. */
async function drawAndReview(
  mediaContext: MediaContext,
  services: ImageService[],
  request: ImageRequest,
  subject: string,
) {
  const failures: string[] = [];
  for (const service of services) {
    const drawn = await drawWith(mediaContext, service, request);
    if (!drawn.ok) {
      failures.push(drawn.message);
      if (mediaContext.signal.aborted) break;
      continue;
    }
    const { fault, review } = await reviewOf(mediaContext, drawn.value, subject);
    const note = [...failures, `Drawn by ${imageServiceName(service)}.`, review].join(' ');
    return ok({ ...drawn.value, service, fault, note });
  }
  return fail('service', `No picture was made. ${failures.join(' ')}`);
}

export async function generateImage(
  mediaContext: MediaContext,
  args: { prompt: string; width: number | undefined; height: number | undefined; out: string | undefined },
): Promise<Result<ToolOutput>> {
  if (args.prompt.length > MAX_PROMPT_CHARS)
    return fail('limit', `The prompt is over the limit of ${formatCount(MAX_PROMPT_CHARS)} characters. Shorten it.`);
  const asked = oneLine(args.prompt, MAX_PROMPT_CHARS);
  const subject = withoutLettering(asked);
  if (!subject) return fail('invalid', 'The prompt names nothing to draw. Describe a scene, without lettering.');
  const { width = 1024, height = 1024 } = args;
  const request = (avoid = ''): ImageRequest => ({
    prompt: `${subject.replace(/\.$/, '')}. ${DIRECTION}${avoid}`,
    width,
    height,
  });
  const name =
    subject
      .toLowerCase()
      .match(/[a-z\d]{1,20}/g)
      ?.slice(0, 5)
      .join('-') ?? 'image';
  return produce(mediaContext, args.out ?? `${name}.png`, async () => {
    const first = await drawAndReview(mediaContext, imageServices(mediaContext), request(), subject);
    if (!first.ok) return first;
    const { fault, service } = first.value;
    const second = fault ? await drawAndReview(mediaContext, [service], request(` Avoid: ${fault}`), subject) : first;
    const kept = second.ok ? second.value : first.value;
    const dropped = subject === asked ? '' : 'Lettering was left out; lay it over the picture yourself. ';
    return ok({ ...kept, note: `${dropped}${kept.note}` });
  });
}
