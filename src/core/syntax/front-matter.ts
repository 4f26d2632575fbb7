import matter from 'gray-matter';
import { parse, stringify } from 'yaml';
import { UserError } from '../errors';

const refuse = (): never => {
  throw new UserError('Front matter must be YAML.');
};

/** gray-matter would otherwise run a `---js` block, and cache every text that it has seen. */
const OPTIONS = {
  engines: {
    javascript: refuse,
    js: refuse,
    yaml: {
      // In a file with CRLF, the text is cut between the last line's two characters.
      parse: (text: string) => Object(parse(text.replace(/\r$/, ''), { schema: 'failsafe' })),
      stringify: (data: object) => stringify(data, { lineWidth: 0 }),
    },
  },
};

export function splitFrontMatter(text: string): { data: Record<string, unknown>; body: string } {
  const { data, content } = matter(text, OPTIONS);
  return { data, body: content };
}

export function joinFrontMatter(data: object, body: string): string {
  return matter.stringify({ content: `\n${body}` }, data, OPTIONS);
}
