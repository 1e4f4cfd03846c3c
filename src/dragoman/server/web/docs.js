// The API's page, made from its OpenAPI document.

import { $, element, say, stored } from "./dom.js";

document.documentElement.dataset.theme = stored("theme") ?? "";

const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function typeOf(schema = {}) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" | ");
  return schema.type === "array" ? `[${typeOf(schema.items)}]` : schema.type ?? "any";
}

function table(title, fields) {
  const rows = fields.map(({ name, required, schema, description }) => element("tr", {},
    element("td", {}, element("code", {}, name), element("span", { class: "faint" }, required ? "always" : "")),
    element("td", {}, element("code", {}, typeOf(schema))),
    element("td", {}, ...prose(description ?? schema?.description))));
  return rows.length ? [element("h3", {}, title), element("table", {}, element("tbody", {}, ...rows))] : [];
}

function show({ paths, components: { schemas } }) {
  // A shape's fields, and then those of the shapes that it holds.
  const shape = (title, schema, seen = new Set()) => {
    const name = typeOf(schema);
    if (!schema?.$ref || seen.has(name)) return [];
    seen.add(name);
    const { properties = {}, required = [] } = schemas[name];
    const held = [...JSON.stringify(properties).matchAll(/"\$ref":"(.*?)"/g)].map(([, $ref]) => ({ $ref }));
    return [
      ...table(title ?? name, Object.entries(properties).map(([each, own]) => ({ name: each, schema: own, required: required.includes(each) }))),
      ...held.flatMap((each) => shape(null, each, seen)),
    ];
  };
  const json = (part) => part?.content?.["application/json"]?.schema;
  const groups = Map.groupBy(Object.entries(paths), ([path]) => path.replace(/^\/(v1|api)/, "").split("/")[1]);
  for (const [group, routes] of groups) {
    $("routes").append(element("h2", {}, group[0].toUpperCase() + group.slice(1)));
    for (const [path, methods] of routes) {
      for (const [method, route] of Object.entries(methods)) {
        $("routes").append(element("details", { class: "card" },
          element("summary", {}, element("b", {}, method.toUpperCase()), element("code", {}, path)),
          element("p", {}, ...prose(route.description)),
          ...table("Parameters", route.parameters ?? []),
          ...shape("Body", json(route.requestBody)),
          ...shape("Answer", json(Object.values(route.responses)[0]))));
      }
    }
  }
}

fetch("openapi.json").then((answer) => answer.json()).then(show, () => say($("problem"), "The server cannot be reached."));
