// A table's columns, and how records go into them. Only quoted names are put into a statement's text.
import type { QueuedEvent } from "../../base/event.ts";
import { isObject, type JsonObject, objectIn, parseExactJson } from "../../base/json.ts";
import { type Postgres, quoted } from "../../postgres/client.ts";
import { recordOf } from "../sink.ts";

interface Column {
  name: string;
  /** As the server spells it. */
  type: string;
  /** `text` is any type that has the empty string as a value. */
  holds: "text" | "json" | "other";
  generated: boolean;
  alwaysIdentity: boolean;
}

export interface Row {
  /** The columns that it sets. Rows with the same ones share a statement. */
  shape: string;
  key: string;
  values: JsonObject;
}

/** The table is not as the config says. */
export class WrongTable extends Error {}

const COLUMNS = `select attname::text, format_type(atttypid, atttypmod),
    case when typcategory = 'S' or typoutput::text ~ '(tsvector|ltree|hstore)_?out$' then 'text'
      when typoutput::text in ('json_out', 'jsonb_out') then 'json' else 'other' end,
    attgenerated <> '', attidentity = 'a'
  from pg_attribute join pg_type on pg_type.oid = atttypid
  where attrelid = $1::text::regclass and attnum > 0 and not attisdropped order by attnum`;

function isFromCsv({ body }: QueuedEvent): boolean {
  const position = objectIn(body)?.position;
  return isObject(position) && /\.(?:csv|tsv|txt)$/i.test(String(position.file));
}

/** A CSV file has no other way than text to say NULL, or to hold JSON. Throws if such text is not JSON. */
function valueFor({ holds }: Column, value: unknown, event: QueuedEvent): unknown {
  if (typeof value !== "string" || holds === "text" || (holds === "json" && !isFromCsv(event))) return value;
  if (value === "") return null;
  return holds === "json" ? parseExactJson(value) : value;
}

export class Table {
  private readonly byName = new Map<string, Column>();

  private constructor(
    private readonly name: string,
    private readonly columns: Column[],
    private readonly key: string[],
  ) {
    for (const column of columns) this.byName.set(column.name.toLowerCase(), column);
    for (const column of columns) this.byName.set(column.name, column);
    const missing = key.find((wanted) => !columns.some((column) => column.name === wanted));
    if (missing !== undefined) throw new WrongTable(`key is "${missing}", but ${this.listed()}`);
  }

  /** `written` is a name, or a schema and a name with a dot between them. */
  static async describe(database: Postgres, written: string, key: string[], signal: AbortSignal): Promise<Table> {
    const name = written.split(".").map(quoted).join(".");
    const rows = await database.query<[string, string, Column["holds"], boolean, boolean]>(COLUMNS, [name], signal);
    const columns = rows.map(([name, type, holds, generated, alwaysIdentity]) => ({
      name,
      type,
      holds,
      generated,
      alwaysIdentity,
    }));
    return new Table(name, columns, key);
  }

  /** Returns the row, or why there is none. Of a whole event, the fields that have no column are left out. */
  rowOf(event: QueuedEvent): Row | string {
    const record = recordOf(event);
    if (!isObject(record)) return "the record is not an object, so it has no columns";
    const isWholeEvent = record.event_id === event.id;
    const values: JsonObject = Object.create(null);
    let shape = "";
    for (const field in record) {
      const column = this.byName.get(field) ?? this.byName.get(field.toLowerCase());
      if (!column && !isWholeEvent) return `the field "${field}" has no column; ${this.listed()}`;
      if (!column || column.generated) continue;
      if (column.name in values) return `two fields are for the column "${column.name}"`;
      try {
        values[column.name] = valueFor(column, record[field], event);
      } catch {
        return `the field "${field}" is not JSON, which its column needs`;
      }
      shape += `${column.name}\0`;
    }
    if (!shape) return `no field has a column; ${this.listed()}`;
    const empty = this.key.find((name) => (values[name] ?? null) === null);
    if (empty !== undefined) return `the record has no value for the key "${empty}"`;
    return { shape, values, key: this.key.length > 0 ? JSON.stringify(this.key.map((name) => values[name])) : "" };
  }

  /** `$1` is a JSON list of rows. Without a row to go by, it sets the key or else the first column. */
  insert(like?: Row): string {
    const writable = this.columns.filter(({ generated }) => !generated);
    const columns = writable.filter(({ name }, index) =>
      like ? name in like.values : index === 0 || this.key.includes(name),
    );
    const changes = columns
      .filter(({ name, alwaysIdentity }) => !alwaysIdentity && !this.key.includes(name))
      .map(({ name }) => `${quoted(name)} = excluded.${quoted(name)}`);
    const action = changes.length > 0 ? `update set ${changes.join(", ")}` : "nothing";
    return `insert into ${this.name} (${columns.map(({ name }) => quoted(name)).join(", ")}) overriding system value
      select * from json_to_recordset($1::text::json)
        as r(${columns.map(({ name, type }) => `${quoted(name)} ${type}`).join(", ")})
      ${this.key.length > 0 ? `on conflict (${this.key.map(quoted).join(", ")}) do ${action}` : ""}`;
  }

  private listed(): string {
    return `the columns of ${this.name} are: ${this.columns.map(({ name }) => name).join(", ")}`;
  }
}
