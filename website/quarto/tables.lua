-- A box around each table, so that a wide one can scroll instead of being squeezed.
function Table(element)
  return pandoc.Div(element, { class = "table-box" })
end
