/** The tools for pictures and speech. What they do is loaded on first use. */
import type { ToolGroup } from './core-tool.ts';

export const MEDIA_GROUP: ToolGroup = {
  name: 'media',
  about: 'images, documents, speech',
  wanted:
    /\.(?:png|jpe?g|webp|gif|pdf|docx|xlsx|pptx|wav|mp3|m4a|ogg|flac)\b|\b(?:transcribe|aloud|voice-?over|(?:generate|draw) (?:\w+ ){0,3}(?:image|picture|illustration|photo))\b/i,
};
