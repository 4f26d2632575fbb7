import type { Pricing } from '../config/schema';
import type { Usage } from './types';

const KEYS = ['input', 'cached', 'cacheWrite', 'output', 'reasoning', 'costUsd'] as const;

/** The sum of those that are known; undefined where none is. */
export function sum(...counts: (number | undefined)[]): number | undefined {
  return counts.reduce((total, count) => (count === undefined ? total : (total ?? 0) + count), undefined);
}

export function addUsage(a: Usage | undefined, b: Usage | undefined, sign: 1 | -1 = 1): Usage | undefined {
  if (!a || !b) return sign === 1 ? (a ?? b) : a;
  const less = (total: number | undefined, earlier = 0): number | undefined =>
    total !== undefined && total >= earlier ? total - earlier : total;
  return Object.fromEntries(KEYS.map((key) => [key, (sign === 1 ? sum : less)(a[key], b[key])]));
}

export function hasPrices(pricing: Pricing): boolean {
  return Object.values(pricing).some((price) => price != null);
}

export interface Cost {
  usd?: number;
  confidence: 'full' | 'partial' | 'none';
}

/** What the CLI reported, otherwise the configured prices. `estimate` stands in for unreported counts. */
export function costOf(usage: Usage | undefined, pricing: Pricing, estimate: { input: number; output: number }): Cost {
  const { input = estimate.input, output = estimate.output, cached, cacheWrite, reasoning, costUsd } = usage ?? {};
  if (costUsd !== undefined && (costUsd > 0 || !hasPrices(pricing))) return { usd: costUsd, confidence: 'full' };
  if (!hasPrices(pricing)) return { confidence: 'none' };
  const apart = (count: number | undefined, price: number | null | undefined): number =>
    price == null ? 0 : (count ?? 0);
  const buckets: [price: number | null | undefined, tokens: number | undefined, reported: number | undefined][] = [
    [pricing.total, input + output, sum(usage?.input, usage?.output)],
    [pricing.input, input - apart(cached, pricing.cached_input) - apart(cacheWrite, pricing.cache_write), usage?.input],
    [pricing.cached_input, cached, cached],
    [pricing.cache_write, cacheWrite, cacheWrite],
    [pricing.output, output - apart(reasoning, pricing.reasoning), usage?.output],
    [pricing.reasoning, reasoning, reasoning],
  ];
  const priced = buckets.filter(([price]) => price != null);
  if (priced.every(([, tokens]) => tokens === undefined)) return { confidence: 'none' };
  return {
    usd: priced.reduce((total, [price, tokens]) => total + ((price ?? 0) * Math.max(0, tokens ?? 0)) / 1e6, 0),
    confidence: priced.every(([, , reported]) => reported !== undefined) ? 'full' : 'partial',
  };
}
