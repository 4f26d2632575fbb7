import DOMPurify from 'dompurify';
import highlighter from 'highlight.js/lib/common';
import MarkdownIt from 'markdown-it';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { act } from './host';

const MOST_HIGHLIGHTED_CHARS = 20_000;
const FILE_AND_LINE = /(?<![\w./@:-])[\w@.-]{1,80}(?:\/[\w@.-]{1,80}){0,12}\.[a-z]\w{0,9}:\d{1,7}(?::\d{1,5})?/gi;

const markdown = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    code.length < MOST_HIGHLIGHTED_CHARS && highlighter.getLanguage(language)
      ? highlighter.highlight(code, { language, ignoreIllegals: true }).value
      : '',
});
const escapeHtml = markdown.utils.escapeHtml;

/** Links carry no address that the browser could follow. A click only tells the host, which decides what opens. */
function linkTo(target: string): string {
  const isWeb = /^https?:\/\//i.test(target);
  const isFile = !/^[a-z][\w+.-]*:(?!\d)|^[/\\]{2}|^#/i.test(target);
  return isWeb || isFile
    ? `<a role="link" tabindex="0" data-target="${escapeHtml(target)}" title="${escapeHtml(target)}">`
    : '<a>';
}

function withFileLinks(text: string): string {
  return escapeHtml(text).replace(FILE_AND_LINE, (place) => `${linkTo(place)}${place}</a>`);
}

const { rules } = markdown.renderer;
rules.link_open = (tokens, index) => linkTo(markdown.normalizeLinkText(String(tokens[index]?.attrGet('href') ?? '')));
rules.image = (tokens, index) => `[image: ${escapeHtml(tokens[index]?.content ?? '')}]`;
rules.text = (tokens, index) =>
  (tokens[index - 1]?.type === 'link_open' ? escapeHtml : withFileLinks)(tokens[index]?.content ?? '');
rules.code_inline = (tokens, index) => `<code>${withFileLinks(tokens[index]?.content ?? '')}</code>`;

function follow(event: MouseEvent | KeyboardEvent): void {
  const link = event.target instanceof Element ? event.target.closest<HTMLElement>('a[data-target]') : null;
  if (link?.dataset.target && (event instanceof MouseEvent || event.key === 'Enter'))
    act({ do: 'followLink', target: link.dataset.target });
}

/** An agent's Markdown, as text and structure only: no HTML, script, image or command link survives. */
export function Markdown({ text }: { text: string }): JSX.Element {
  const html = useMemo(() => {
    const rendered = markdown.render(text.replace(/^<!--\s*(\/?findings|crewplane:invocation_failed)\s*-->\r?$/gm, ''));
    return DOMPurify.sanitize(rendered, {
      FORBID_TAGS: ['style', 'form', 'img'],
      FORBID_ATTR: ['style', 'href', 'src'],
    });
  }, [text]);
  // biome-ignore lint/a11y/noStaticElementInteractions: it only listens for the links inside
  return <div class="markdown" onClick={follow} onKeyDown={follow} dangerouslySetInnerHTML={{ __html: html }} />;
}
