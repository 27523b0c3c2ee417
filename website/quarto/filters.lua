-- A box around each table, so that one of many columns can scroll instead of being squeezed.
function Table(element)
  return pandoc.Div(element, { class = "table-box", style = "--columns: " .. #element.colspecs })
end

-- Sources link to sources, which is right in a clone. Here they must link to pages.
function Link(element)
  local stem, suffix, anchor = element.target:match("^([^:#]*)%.(%a+)(#?.*)$")
  if suffix == "ipynb" or suffix == "md" then
    element.target = stem .. ".html" .. anchor
  end
  return element
end
