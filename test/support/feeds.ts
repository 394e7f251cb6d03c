/** An entry is a title, or an object with a title and any of id, link, date and text. Null leaves a field out. */
function fieldsOf(entry) {
  const given = typeof entry === "string" ? { title: entry } : entry;
  const slug = encodeURIComponent(given.title);
  return {
    id: `tag:test,${slug}`,
    link: `https://example.org/${slug}`,
    date: "2026-05-01T08:00:00Z",
    text: `All about ${given.title}`,
    ...given,
  };
}

const tag = (name, value) => (value === null ? "" : `<${name}>${Bun.escapeHTML(value)}</${name}>`);

export function rssFeed(...entries) {
  const items = entries
    .flat()
    .map(fieldsOf)
    .map(
      ({ id, title, link, date, text }) =>
        `<item>${tag("guid", id)}${tag("title", title)}${tag("link", link)}${tag("pubDate", date)}${tag("description", text)}</item>`,
    );
  return `<?xml version="1.0"?>\n<rss version="2.0"><channel><title>Test feed</title>\n${items.join("\n")}\n</channel></rss>`;
}

export const numbered = (count, prefix = "entry ") => Array.from({ length: count }, (_, index) => prefix + index);

export const titlesOf = (events) => events.map((event) => event.title).sort();
