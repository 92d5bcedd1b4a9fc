/**
 * Sends a sentence through real local speech and back through a real local Whisper, with the tools that a run has.
 * It takes PATH, ACUVO_WHISPER_MODEL and ACUVO_PIPER_MODEL from the environment, and no key or endpoint.
 *
 *   ACUVO_WHISPER_MODEL=~/models/ggml-tiny.bin node --import ./test/support/register.js scripts/try-voice.js [SENTENCE]
 */
import { editDistance } from '../lib/core-text.ts';
import { scripted } from '../test/support/acuvo.js';
import { call } from '../test/support/model-server.js';

const sentence = process.argv[2] ?? 'Please fix the failing test and then run all of the checks again.';
const { ACUVO_WHISPER_MODEL, ACUVO_PIPER_MODEL } = process.env;
const steps = [call('speak', { text: sentence }), call('transcribe', { path: 'speech.wav' }), 'Done.'];
const { results } = await scripted({}, steps, { env: { ACUVO_WHISPER_MODEL, ACUVO_PIPER_MODEL } });

const words = (text) => text.toLowerCase().match(/[\p{L}\d']+/gu) ?? [];
const [said, heard] = [sentence, (results[1] ?? '').replace(/^\[.*?\]/gm, '')].map(words);
const wrong = editDistance(said, heard);
console.log([sentence, ...results, `${wrong} of ${said.length} words differ.`].join('\n'));
process.exitCode = wrong <= said.length / 4 ? 0 : 1;
