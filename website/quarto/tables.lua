-- A box around each table, so that one of many columns can scroll instead of being squeezed.
function Table(element)
  return pandoc.Div(element, { class = "table-box", style = "--columns: " .. #element.colspecs })
end
