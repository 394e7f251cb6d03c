// A table's columns, and how records go into them. Only quoted names are put into a statement's text.
import { isObject, type JsonObject } from "../../base/json.ts";
import { type Postgres, quoted } from "../../postgres/client.ts";

interface Column {
  name: string;
  /** As the server spells it. */
  type: string;
  takesEmptyText: boolean;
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

const COLUMNS = `select attname::text, format_type(atttypid, atttypmod), typcategory = 'S' or typname in ('json', 'jsonb'),
    attgenerated <> '', attidentity = 'a'
  from pg_attribute join pg_type on pg_type.oid = atttypid
  where attrelid = $1::text::regclass and attnum > 0 and not attisdropped order by attnum`;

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
    const rows = await database.query<[string, string, boolean, boolean, boolean]>(COLUMNS, [name], signal);
    const columns = rows.map(([name, type, takesEmptyText, generated, alwaysIdentity]) => ({
      name,
      type,
      takesEmptyText,
      generated,
      alwaysIdentity,
    }));
    return new Table(name, columns, key);
  }

  /** Returns the row, or why there is none. Of a whole event, the fields that have no column are left out. */
  rowOf(record: unknown, isWholeEvent: boolean): Row | string {
    if (!isObject(record)) return "the record is not an object, so it has no columns";
    const values: JsonObject = Object.create(null);
    let shape = "";
    for (const field in record) {
      const column = this.byName.get(field) ?? this.byName.get(field.toLowerCase());
      if (!column && !isWholeEvent) return `the field "${field}" has no column; ${this.listed()}`;
      if (!column || column.generated) continue;
      if (column.name in values) return `two fields are for the column "${column.name}"`;
      // A CSV file has no other way to say NULL.
      values[column.name] = record[field] === "" && !column.takesEmptyText ? null : record[field];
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
