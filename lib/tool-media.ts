/** The tools for pictures and speech. What they do is loaded on first use. */
import { hasAccount } from './config-credentials.ts';
import { ok } from './core-result.ts';
import { type Fields, integer, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolGroup } from './core-tool.ts';
import {
  EDIT_ENDPOINTS,
  EXPAND_ENDPOINTS,
  imageServices,
  listener,
  type MediaContext,
  reaches,
  speaker,
} from './media-context.ts';
import { pathField } from './tool-context.ts';

const SIDE_PIXELS = { least: 64, most: 2048 };

const MEDIA_FILE = /\.(?:png|jpe?g|webp|gif|pdf|doc[xm]|xls[xm]|ppt[xm]|wav|mp3|m4a|ogg|flac)\b/;
const SPEECH_WORDS = /\b(?:transcribe|aloud|voice-?over)\b/;
const DRAWING_WORDS = /\b(?:generate|draw) (?:\w+ ){0,3}(?:image|picture|illustration|photo)\b/;

export const MEDIA_GROUP: ToolGroup = {
  name: 'media',
  about: 'images, documents, speech',
  wanted: new RegExp(`${MEDIA_FILE.source}|${SPEECH_WORDS.source}|${DRAWING_WORDS.source}`, 'i'),
};

/** The tool, or none if there is no `service` to do its work. Its title is its name and its first argument. */
function toolIf<Shape extends Fields>(
  service: unknown,
  name: string,
  tool: Omit<Tool<Shape>, 'name' | 'title'>,
): Tool[] {
  const title = (args: object): string => `${name.replace('_', ' ')} ${Object.values(args)[0] ?? ''}`;
  return service ? [defineTool({ ...tool, name, title, group: MEDIA_GROUP })] : [];
}

export function mediaTools(mediaContext: MediaContext, maxResultChars: () => number): Tool[] {
  const path = pathField();
  const out = optional(text());
  const side = optional(integer(SIDE_PIXELS.least, SIDE_PIXELS.most));
  return [
    toolIf(mediaContext.visionModel, 'read_image', {
      description: 'Have a vision model describe a picture, or answer a question about it.',
      effect: 'network',
      fields: { path, question: optional(text()) },
      run: async ({ path, question }) => (await import('./media-vision.ts')).readImage(mediaContext, path, question),
    }),
    toolIf(imageServices(mediaContext)[0], 'generate_image', {
      description: 'Draw a picture, without lettering, and save it. The prompt goes to an outside service.',
      effect: 'write',
      fields: { prompt: text(), width: side, height: side, out },
      run: async (args) => (await import('./media-image.ts')).generateImage(mediaContext, args),
    }),
    toolIf(reaches(mediaContext, EDIT_ENDPOINTS), 'edit_image', {
      description: 'Replace one thing in a picture, named in plain words, and save a copy.',
      effect: 'write',
      fields: { path, target: text(), replacement: text(), out },
      run: async (args) => (await import('./media-image-edit.ts')).editImage(mediaContext, args),
    }),
    toolIf(reaches(mediaContext, EXPAND_ENDPOINTS), 'expand_image', {
      description: 'Extend a picture to an aspect such as 16:9, and save a copy.',
      effect: 'write',
      fields: { path, aspect: text(), prompt: optional(text()), out },
      run: async (args) => (await import('./media-image-edit.ts')).expandImage(mediaContext, args),
    }),
    toolIf(speaker(mediaContext), 'speak', {
      description: 'Save text as spoken audio.',
      effect: 'write',
      fields: { text: text(), path: optional(pathField('out')) },
      run: async ({ text, path }) => (await import('./media-speech.ts')).speak(mediaContext, text, path),
    }),
    toolIf(listener(mediaContext), 'transcribe', {
      description: 'Turn a recording into text.',
      effect: 'network',
      fields: { path },
      run: async ({ path }) => (await import('./media-speech.ts')).transcribe(mediaContext, path, maxResultChars()),
    }),
    toolIf(hasAccount(mediaContext.env), 'list_engines', {
      description: "The account's creative engines and their prices in credits.",
      effect: 'network',
      fields: {},
      async run() {
        const { accountText, loadAccount } = await import('./media-engines.ts');
        const account = await loadAccount(mediaContext);
        return ok({ text: accountText(account), summary: account.source });
      },
    }),
  ].flat();
}
