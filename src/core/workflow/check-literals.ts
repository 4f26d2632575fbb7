import type { Config } from '../config/config';
import type { Problems } from '../syntax/problems';
import type { Span } from '../syntax/source';
import { clip } from '../text';
import type { DeclaredStage } from './document';
import { ownTokenIn, splitTemplate } from './templates';

const CODE = 'template-not-expanded';

const notExpanded = (key: string, token: string): string =>
  `Templates are not expanded in '${key}', so ${clip(token, 60)} would be passed on as text.`;

/** For a name, in which no braces can be meant. */
export function checkName(key: string, value: string | null | undefined, span: Span, problems: Problems): void {
  const token = splitTemplate(value ?? '', span).find((piece) => typeof piece !== 'string');
  if (token) problems.error(CODE, span, `${notExpanded(key, token.text)} Write the value itself.`);
}

/** For free text, which may be meant to hold a template as it is. */
export function checkText(key: string, value: unknown, span: Span, problems: Problems): void {
  const token = ownTokenIn(JSON.stringify(value ?? ''), span);
  if (token) problems.warn(CODE, span, notExpanded(key, token.text));
}

/** Crewplane fills in no template in these keys, and a workflow should mean the same in both. */
export function checkStageLiterals({ fields, at }: DeclaredStage, problems: Problems): void {
  for (const [index, { model }] of fields.providers.entries())
    if (model) checkName('model', model, at('providers', index, 'model'), problems);
  for (const key of ['contains', 'not_contains'] as const) {
    const text = fields.when?.[key];
    const token = text && ownTokenIn(text, at('when', key));
    if (token) problems.error(CODE, at('when', key), `${notExpanded(key, token.text)} Write the text itself.`);
  }
  if (Array.isArray(fields.items)) checkText('items', fields.items, at('items'), problems);
}

export function checkAgentLiterals(config: Config, problems: Problems): void {
  for (const [name, fields] of config.agents) {
    checkName('default_model', fields.default_model, config.at('agents', name, 'default_model'), problems);
    for (const key of ['cli_cmd', 'extra_args', 'environment'] as const)
      checkText(key, fields[key], config.at('agents', name, key), problems);
  }
}
