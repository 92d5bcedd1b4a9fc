/** Which of a provider's models is used when the user names none, and what its list says of their end. */
import type { DefaultModels } from './config-providers.ts';
import { chatModels, findListed, firstChatModel, type Listed } from './model-catalogue.ts';
import type { Choice } from './model-choice.ts';
import { knownModel } from './model-price.ts';

const DAY_MS = 86_400_000;

/** The row's own default, unless a list shows that this key or this server does not have it. */
function listedDefault({ main, successors }: DefaultModels, models: readonly Listed[] | null): string {
  const usable = chatModels(models);
  if (!successors || findListed(usable, main)) return main;
  const ids = usable.map(({ id }) => id.replace(/^models\//, ''));
  const newestFirst = ids.sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  const successor = successors.map((line) => newestFirst.find((id) => line.test(id))).find(Boolean);
  return successor ?? newestFirst.find(knownModel) ?? firstChatModel(usable) ?? main;
}

/** The id of the main model, given what its server lists. */
export function mainModelId(
  { endpoint, model, isDefault }: Choice,
  models: readonly Listed[] | null,
): string | undefined {
  const defaults = endpoint?.providerRow.defaultModels;
  return isDefault && defaults ? listedDefault(defaults, models) : (model ?? firstChatModel(models));
}

/** Says that the model has ended, or that it ends within `days` or on a day that is not stated. */
export function retirementOf({ id, lifecycle, retiresOn }: Listed, days: number): string | undefined {
  if (lifecycle === 'retired') return `${id} has been retired`;
  if (!retiresOn) return lifecycle === 'deprecated' ? `${id} is deprecated, and will be retired` : undefined;
  const daysLeft = (Date.parse(retiresOn) - Date.now()) / DAY_MS;
  if (daysLeft < -1) return `${id} was due to be retired on ${retiresOn}`;
  return daysLeft <= days ? `${id} will be retired on ${retiresOn}` : undefined;
}
