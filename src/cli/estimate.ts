import { type Agent, formatDollars } from '../core/service/model';
import { countCodePoints } from '../core/text';

/** Dollars per million tokens, where the config gives no price. */
const EXAMPLE_PRICES = [1, 3, 15];

export function describeEstimate(prompt: string, agent: Agent | undefined): string {
  const characters = countCodePoints(prompt);
  const tokens = Math.max(1, Math.floor(characters / 4));
  const configured = agent?.fields.pricing.input;
  const costs = (typeof configured === 'number' ? [configured] : EXAMPLE_PRICES).map(
    (price) => `${formatDollars((tokens * price) / 1e6)} at $${price} per million tokens`,
  );
  return [
    `Characters: ${characters}`,
    `Lines: ${prompt.split('\n').length}`,
    `Tokens: about ${tokens}`,
    `Input cost: ${costs.join('; ')}`,
  ].join('\n');
}
