import { styleText } from 'node:util';

/** Styles Markdown a line at a time, so that an answer can be shown while it streams. */
export function markdownStyler(): (line: string) => string {
  let fence: string | undefined;
  return (line) => {
    const marker = /^\s{0,8}(`{3,}|~{3,})/.exec(line)?.[1];
    if (fence || marker) {
      fence = !fence ? marker : marker?.startsWith(fence) ? undefined : fence;
      return styleText(marker ? 'dim' : 'cyan', line, { validateStream: false });
    }
    const style = (name: Parameters<typeof styleText>[0], text: string): string =>
      styleText(name, text, { validateStream: false });
    const heading = /^#{1,6} +/.exec(line)?.[0];
    if (heading) return style('bold', style('underline', line.slice(heading.length)));
    return line
      .replace(/^(\s{0,20})[-*+] /, '$1• ')
      .replace(/`([^`]{1,500})`|\*\*([^*]{1,500})\*\*/g, (_, code?: string, bold?: string) =>
        code ? style('cyan', code) : style('bold', bold ?? ''),
      );
  };
}
