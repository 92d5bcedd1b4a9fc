/** The tags that open models put around their reasoning, which reach us when a server does not parse them. */

export interface ThoughtTags {
  open: string;
  close: string;
}

const XML_NAMES = ['think', 'thinking', 'thought', 'reasoning', 'seed:think', 'mm:think'];

export const THOUGHT_TAGS: readonly ThoughtTags[] = [
  ...XML_NAMES.map((name) => ({ open: `<${name}>`, close: `</${name}>` })),
  { open: '[THINK]', close: '[/THINK]' }, // Mistral
  { open: '◁think▷', close: '◁/think▷' }, // Kimi
  { open: '<|open|>think<|sep|>', close: '<|close|>think<|sep|>' }, // Kimi K3
  { open: '<|START_THINKING|>', close: '<|END_THINKING|>' }, // Cohere
  { open: '<|channel>thought', close: '<channel|>' }, // Gemma
  { open: '<|channel|>analysis<|message|>', close: '<|end|><|start|>assistant' }, // gpt-oss
];
