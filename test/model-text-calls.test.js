import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { DOUBTFUL_CALL } from '../lib/core-tool.ts';
import { recoverCalls } from '../lib/model-text-calls.ts';
import { partThought } from '../lib/model-text-thought.ts';
import { scripted } from './support/acuvo.js';
import * as client from './support/model-client.js';
import { call } from './support/model-server.js';

const TOOLS = ['read_file', 'write_file', 'list_dir'];
const ARGS = { path: 'a.txt', content: 'hi' };
const JSON_ARGS = JSON.stringify(ARGS);
const JSON_CALL = JSON.stringify({ name: 'write_file', arguments: ARGS });
const HERMES = `<tool_call>\n${JSON_CALL}\n</tool_call>`;
const PYTHON = `write_file(path="a.txt", content='hi')`;
const each = (form) =>
  Object.entries(ARGS)
    .map(([key, value]) => form(key, value))
    .join('');
const invoke = (space, more = '') =>
  `<${space}invoke name="write_file">\n${each((key, value) => `<${space}parameter name="${key}"${more}>${value}</${space}parameter>\n`)}</${space}invoke>`;
const QWEN = `<function=write_file>\n${each((key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`)}</function>`;
const KEYS = each((key, value) => `<arg_key>${key}</arg_key>\n<arg_value>${value}</arg_value>\n`);
const ELEMENTS = each((key, value) => `<${key}>${value}</${key}>\n`);
const M3 = ']<]minimax[>[';
const fenced = (text, language = 'json') => `\`\`\`${language}\n${text}\n\`\`\``;

const MARKUPS = {
  Hermes: HERMES,
  'Hermes, never closed': `<tool_call>${JSON_CALL}`,
  'a name attribute': `<tool_call id="7" name="write_file">${JSON_ARGS}</tool_call>`,
  Qwen: `<tool_call>\n${QWEN}\n</tool_call>`,
  'Qwen, with no opening wrapper': `${QWEN}\n</tool_call>`,
  Seed: `<seed:tool_call>${QWEN}</seed:tool_call>`,
  GLM: `<tool_call>write_file\n${KEYS}</tool_call>`,
  Hunyuan: `<tool_calls>\n<tool_call>write_file<tool_sep>\n${KEYS}</tool_call>\n</tool_calls>`,
  'DeepSeek V3': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>write_file\n${fenced(JSON_ARGS)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  'DeepSeek V3.1': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>write_file<｜tool▁sep｜>${JSON_ARGS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  DSML: `<｜DSML｜function_calls>\n${invoke('｜DSML｜', ' string="true"')}\n</｜DSML｜function_calls>`,
  'DSML, spaced': `<｜DSML｜ calls>\n${invoke('｜DSML｜ ', ' string="true"')}\n</｜DSML｜ calls>`,
  'MiniMax M2': `<minimax:tool_call>\n${invoke('')}\n</minimax:tool_call>`,
  'MiniMax M3': `${M3}<tool_call>${M3}<invoke name="write_file">${each((key, value) => `${M3}<${key}>${value}${M3}</${key}>`)}${M3}</invoke>${M3}</tool_call>`,
  Step: `<｜tool_calls_begin｜>\n<｜tool_call_begin｜>function<｜tool_sep｜>${invoke('steptml:')}<｜tool_call_end｜>\n<｜tool_calls_end｜>`,
  MiniCPM: `<function name="write_file">${each((key, value) => `<param name="${key}"><![CDATA[${value}]]></param>`)}</function>`,
  'Kimi K2': `<|tool_calls_section_begin|><|tool_call_begin|>functions.write_file:0<|tool_call_argument_begin|>${JSON_ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
  'Kimi K3': `<|open|>tools<|sep|><|open|>call tool="write_file" index="1"<|sep|>${each((key, value) => `<|open|>argument key="${key}" type="string"<|sep|>${value}<|close|>argument<|sep|>`)}<|close|>call<|sep|><|close|>tools<|sep|>`,
  'Mistral, a list': `[TOOL_CALLS] [${JSON_CALL}]`,
  'Mistral, by name': `[TOOL_CALLS]write_file[CALL_ID]a1b2c3d4e[ARGS]${JSON_ARGS}`,
  'Mistral, without its tokens': `write_file${JSON_ARGS}`,
  'gpt-oss': `<|start|>assistant<|channel|>commentary to=functions.write_file <|constrain|>json<|message|>${JSON_ARGS}<|call|>`,
  'gpt-oss, recipient first': ` to=functions.write_file<|channel|>commentary json<|message|>${JSON_ARGS}`,
  Llama: `<|python_tag|>{"type":"function","name":"write_file","parameters":${JSON_ARGS}}<|eom_id|>`,
  'Llama, a function tag': `<function=write_file>${JSON_ARGS}</function>`,
  'Llama, Python': `[${PYTHON}]`,
  LFM: `<|tool_call_start|>[${PYTHON}]<|tool_call_end|>`,
  Olmo: `<function_calls>${PYTHON}</function_calls>`,
  'Gemma 3': fenced(PYTHON, 'tool_code'),
  'Gemma 4': `<|tool_call>call:write_file{path:<|"|>a.txt<|"|>,content:<|"|>hi<|"|>}<tool_call|>`,
  FunctionGemma:
    '<start_function_call>call:write_file{path:<escape>a.txt<escape>,content:<escape>hi<escape>}<end_function_call>',
  Granite: `<|tool_call|>[${JSON_CALL}]`,
  Phi: `functools[${JSON_CALL}]`,
  Nemotron: `<TOOLCALL>[${JSON_CALL}]</TOOLCALL>`,
  Cohere: `<|START_ACTION|>[{"tool_call_id":"0","tool_name":"write_file","parameters":${JSON_ARGS}}]<|END_ACTION|>`,
  InternLM: `<|action_start|><|plugin|>\n${JSON_CALL}<|action_end|>`,
  Apertus: `<|tools_prefix|>[{"write_file":${JSON_ARGS}}]<|tools_suffix|>`,
  'LM Studio': `[TOOL_REQUEST]${JSON_CALL}[END_TOOL_REQUEST]`,
  'a made-up wrapper': `<tools>\n${JSON_CALL}\n</tools>`,
  'an element for each part': `<write_file>\n${ELEMENTS}</write_file>`,
  'a name element': `<tool_use><name>write_file</name><arguments>${JSON_ARGS}</arguments></tool_use>`,
  attributes: '<write_file path="a.txt" content="hi"/>',
  'a name and JSON': `functions.write_file:0\n${JSON_ARGS}`,
  Gemini: `print(default_api.${PYTHON})`,
  ReAct: `Action: write_file\nAction Input: ${JSON_ARGS}`,
  'bare JSON': JSON_CALL,
  'flat JSON': JSON.stringify({ tool: 'write_file', ...ARGS }),
  "the wire's own JSON": JSON.stringify({ tool_calls: [{ function: { name: 'write_file', arguments: JSON_ARGS } }] }),
  'fenced JSON': fenced(JSON_CALL),
};

function outcome(text, messages) {
  const { calls, rest, isDoubtful } = recoverCalls(text, TOOLS, messages);
  if (calls.length === 0) return isDoubtful ? 'asked' : 'text';
  return [rest.trim(), ...calls.map(({ name, arguments: sent }) => [name.replace(/.*\./, ''), JSON.parse(sent)])];
}
const WRITE = ['write_file', ARGS];

for (const [family, markup] of Object.entries(MARKUPS)) {
  test(`a call in text runs when it is meant, and not when it is shown: ${family}`, () => {
    assert.deepEqual(outcome(markup), ['', WRITE]);
    assert.deepEqual(outcome(`${markup}\n${markup}`), ['', WRITE, WRITE]);
    const announced = markup.startsWith('```') ? 'asked' : ["I'll write it.", WRITE];
    assert.deepEqual(outcome(`I'll write it.\n\n${markup}`), announced);
    assert.equal(outcome(`${markup}\nThe file is written.`), 'asked');
    assert.equal(outcome(`A call looks like this:\n\n${markup}`), 'text');
    assert.equal(outcome(`Here is one.\n${markup}\nThat would write the file.`), 'text');
    assert.equal(outcome(`For example:\n~~~\n${markup}\n~~~\nNothing more is needed.`), 'text');
    assert.equal(outcome(markup.replace(/^/gm, '> ')), 'text');
    assert.equal(outcome(markup, [{ role: 'tool', callId: '1', content: `1\tnotes\n2\t${markup}` }]), 'asked');
  });

  test(`a call that breaks off is neither run in part nor an answer: ${family}`, () => {
    const text = markup.slice(0, markup.lastIndexOf('hi') + 1);
    const { calls, isDoubtful } = recoverCalls(text, TOOLS);
    assert.ok(isDoubtful || calls.length > 0, text);
    for (const each of calls) assert.throws(() => JSON.parse(each.arguments));
  });
}

test('ordinary answers stay answers', () => {
  const answers = [
    'The <tool_call> tag opens a call.',
    `Write \`${JSON_CALL}\` to make one.`,
    `Qwen sends <tool_call>${JSON_CALL}</tool_call> when it wants a file.`,
    '{"name":"read_file","version":"1.0.0"}',
    '{"name":"read_file","description":"Reads.","parameters":{"type":"object","properties":{}}}',
    `{"log":[${JSON_CALL}],"count":1}`,
    'read_file(path) gives the text, and list_dir() the names.',
    'I used read_file(path="a.txt") and found nothing.',
    `I added this:\n${fenced('def main():\n    read_file(path="a")', 'python')}`,
    `I changed the call to:\n${fenced('read_file("a.txt")', 'python')}`,
    fenced('const a = { name: "x" };', 'js'),
    '<div><function>f</function></div>',
    'It lists files with list_dir().',
    '[the docs](a.md) say {"a": 1}.',
  ];
  for (const text of answers) assert.equal(outcome(text), 'text', text);
});

test('what may be a call, and cannot be read or is not surely meant, is asked about', () => {
  const doubtful = [
    '<tool_call>\n???\n</tool_call>',
    'a.txt\n</parameter>\n</function>\n</tool_call>',
    '{"name":"bash","arguments":{"command":"ls"}}',
    `Ein Beispiel:\n${HERMES}`,
    `The file has a syntax error.\n${HERMES}`,
    `The file contains a bug:\n${HERMES}`,
    `Parsing that reply gave:\n${HERMES}`,
    `Okay ${JSON_CALL}`,
    `I will not run this.\n${HERMES}`,
    `Tool: write_file\nArguments: ${JSON_ARGS}`,
    `For example:\n${HERMES}\nNow I will do it.\n${HERMES}`,
  ];
  for (const text of doubtful) assert.equal(outcome(text), 'asked', text);
  const question = [client.user('Show me what a write_file call looks like.')];
  assert.deepEqual([outcome(HERMES, question), outcome(fenced(JSON_CALL), question)], ['asked', 'asked']);
  const asked = [{ role: 'assistant', content: HERMES, calls: [] }, client.user(DOUBTFUL_CALL)];
  assert.equal(outcome(HERMES, [...question, ...asked]), 'asked');
  assert.equal(outcome(`Example:\n${fenced(JSON_CALL)}`, [...question, ...asked]), 'text');
  assert.deepEqual(outcome(HERMES, [client.user('Add an example, and do not run the tests.'), ...asked]), ['', WRITE]);
});

test('a value keeps the tags and fences in it, and one that quotes a call is never cut short', () => {
  const content = '```js\n</tool_call></function></parameter>\n```\n  </think>\nx';
  const texts = [
    `<tool_call>${JSON.stringify({ name: 'write_file', arguments: { content } })}</tool_call>`,
    `<function=write_file><parameter=content>\n${content}\n</parameter></function>`,
    `[write_file(content="""${content}""")]`,
  ];
  for (const text of texts)
    assert.deepEqual(outcome(partThought(text, TOOLS).answer), ['', ['write_file', { content }]]);
  const nested = `<function=write_file><parameter=content>\n${QWEN}\n</parameter></function>`;
  for (const each of recoverCalls(nested, TOOLS).calls) assert.throws(() => JSON.parse(each.arguments));
});

test('no mix of pieces of markup throws, or loses text without giving a call', () => {
  const pieces = Object.values(MARKUPS).flatMap((markup) => markup.split(/(?=[<[{])/));
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces, ' so ', '\n', '</think>'), { maxLength: 12 }), (parts) => {
      const text = partThought(parts.join(''), TOOLS).answer;
      const { calls, rest } = recoverCalls(text, TOOLS);
      assert.ok(calls.length > 0 || rest === text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("values in markup get the types that the tool's schema wants", async () => {
  const properties = { count: { type: 'integer' }, label: { type: 'string' } };
  const tools = [{ name: 'tally', description: '', parameters: { type: 'object', properties } }];
  const { ask } = await client.scripted(['<tally><count>2</count><label>3</label></tally>']);
  assert.equal((await ask({ tools })).value.message.calls[0].arguments, '{"count":2,"label":"3"}');
});

test('a doubtful call is asked for again, and a model that keeps writing one fails', async () => {
  const doubtful = `${HERMES}\nThe file is written.`;
  const again = await scripted({}, [doubtful, call('write_file', ARGS), 'Done.']);
  assert.deepEqual([again.code, again.read('a.txt')], [0, 'hi']);
  assert.match(again.notes[0], /nothing was run/);
  for (const args of [[], ['--max-rounds', '1']]) {
    const { code, cwd, requests } = await scripted({}, [doubtful], { args });
    assert.deepEqual([code, existsSync(join(cwd, 'a.txt')), requests.length], [1, false, args[0] ? 1 : 3]);
  }
});
