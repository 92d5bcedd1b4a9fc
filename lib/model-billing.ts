/** Who pays for a model, and at which price it is metered. */
import { type Prices, tariffOf } from './config-prices.ts';
import { HOSTED_PROVIDERS } from './config-providers.ts';
import type { Price } from './core-model.ts';
import type { Listed } from './model-catalogue.ts';
import { FREE, highestPrice, isOfDearFamily, knownModel } from './model-price.ts';
import { PRICE_DATE } from './model-price-table.ts';
import { type Endpoint, isRouted } from './model-wire.ts';
import { isLoopback } from './sys-proxy.ts';

export interface Metering {
  /** `null` when nothing is known. */
  price: Price | null;
  /** What the user should hear about it. */
  warning?: string;
}

/** Whether requests are known to be paid for, even when the server is a gateway on this machine. */
export function billsAccount({ providerRow: { billing }, key }: Endpoint): boolean {
  return billing === 'always' || (billing === 'with-key' && Boolean(key));
}

export function billingNotice({ providerRow: { billing, title }, keyName }: Endpoint): string {
  // A server that may want no key need not be the provider's own, so it is not named.
  const account = billing === 'always' ? `${title} account` : 'account';
  return `This run bills the ${account} of ${keyName}.`;
}

/** A maker's own service, however it was named. It bills, and its replies state no cost, as a router's do. */
function isMaker(endpoint: Endpoint): boolean {
  if (billsAccount(endpoint)) return !isRouted(endpoint);
  const makers = HOSTED_PROVIDERS.filter(({ routing }) => routing !== 'yes');
  return makers.some(({ address }) => new URL(address.url).host === endpoint.base.host);
}

function isFree(endpoint: Endpoint): boolean {
  return endpoint.providerRow.billing === 'never' || (!billsAccount(endpoint) && isLoopback(endpoint.base));
}

/** The user's own price comes first, then the server's, then that of the table. */
export function meteringOf({ id, price: listed }: Listed, endpoint: Endpoint, own: Prices | undefined): Metering {
  const price = tariffOf(own, id) ?? (isFree(endpoint) ? FREE : (listed ?? knownModel(id)?.price));
  if (price) return { price };
  if (!isMaker(endpoint) && !isOfDearFamily(id)) return { price: null };
  const highest = highestPrice();
  const perMillion = (usd: number): string => `$${Math.round(usd * 1e6)}`;
  const rates = `${perMillion(highest.input)} and ${perMillion(highest.output)} per million tokens in and out`;
  const metered = `${id} is not in the price table of ${PRICE_DATE}, so it is metered at the highest price there, ${rates}.`;
  return { price: highest, warning: `${metered} Give its own under "prices" in your config.` };
}

/** `model`, with the limits that its maker's list leaves out. Another server may serve it with other limits. */
export function withKnownLimits(model: Listed, endpoint: Endpoint): Listed {
  const known = isMaker(endpoint) ? knownModel(model.id) : undefined;
  if (!known) return model;
  return { ...model, window: model.window ?? known.window, replyLimit: model.replyLimit ?? known.replyLimit };
}
