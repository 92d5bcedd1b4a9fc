/** Lets tests import lib/*.ts on Node versions that cannot strip types. */
import { register } from 'node:module';

register('./typescript-hooks.js', import.meta.url);
