# Writes model_matrix.json: what R makes of each formula, on its own data and on new data.
# Run from this folder with `Rscript model_matrix.R`.
library(splines)
set.seed(1)
make_frame <- function(n, stretch) {
  data.frame(
    x = round(runif(n, 0.5, 9) * stretch - (stretch - 1) * 0.3, 2),
    y = round(rnorm(n), 2),
    year = rep_len(c(2019, 2021, 2020, 2018), n),
    tied = rep_len(c(0, 0, 0, 0, 1, 2, 5, 7), n),
    a = rep_len(c("wood", "bog", "heath"), n),
    b = rep_len(c("low", "low", "high", "high", "low"), n),
    `tree cover` = round(runif(n), 2),
    check.names = FALSE
  )
}
training_frame <- make_frame(12, 1)
new <- make_frame(4, 2)
new$x[1:2] <- c(0.1, 14)
formulas <- c(
  "1", "0+x", "x-1+y", "-1+a+b", "0+x+a", "x-1+1", "a*b", "a:b", "0+a:b", "x:a", "x+x:a", "a+x:a",
  "0+x:a+b", "0+x+x:a", "0+x:a+y:b", "0+x:a+x:b", "x:y+x:a", "b:a+a", "y:x+x", "a*b*x-a:b:x",
  "(x+y+a)^2", "(x+y+a+b)^3", "(x+y)*(a+b)", "(x+y):(a+b)", "a/x", "(a+b)/x", "x+y-y", "x+x",
  "y:x+a-(y:x)+x:y", "I(x/1000)+log(x+1)+I(((x-140)/30)^2)",
  "I(-x^2)+I(2^-y)+I(x**3)+I(x^0.5)+I(x-y-1)+I(x/2/3)",
  "I(x*100000)+I(x*0.0001)+I(x*1e3)+I(x*.50)+I(x*123456.7)+I(x*0.00012)",
  "log1p(x)+log10(x)+log2(x)+exp(y)+abs(y)+sqrt(x)+log(x,3)",
  "sin(2*pi*x/365)+cos(x)+pmin(x,4)+pmax(y,-0.2)", "I(x>4)", "0+I(x>=4&y<0|!y!=1)", "I((x<=4)*y)",
  "I(a=='wood')+I(b!='low'):x", "scale(x)+I(scale(x)^2)",
  "scale(log(x))+scale(y,scale=FALSE)+scale(x,5,2)+scale(x,center=F)", "poly(x,1)", "poly(x,3)",
  "poly(year,2)", "poly(x,2,raw=TRUE)", "poly(x,degree=2)*b", "ns(x,1)", "ns(x,2)", "ns(x,df=4)",
  "ns(tied,4)", "ns(-tied,4)", "ns(x,knots=c(6,3))", "ns(x,3,Boundary.knots=c(2,8))",
  "factor(year)", "factor(year)-1", "factor(year/8):x", "factor(a)", "factor(x>4)",
  "relevel(factor(a),ref='wood')", "relevel(factor(year),'2020')",
  "`tree cover`*b+log(`tree cover`+1)+`x`", "x+offset(log(x))+offset(0.25*y)"
)
columns <- function(matrix) lapply(seq_len(ncol(matrix)), function(j) unname(matrix[, j]))
build_case <- function(text) {
  formula <- as.formula(paste("~", text))
  frame <- suppressWarnings(model.frame(formula, training_frame))
  design <- model.matrix(formula, frame)
  result <- list(
    formula = text, canonical = deparse1(formula), names = I(colnames(design)),
    seen = columns(design), offset = model.offset(frame)
  )
  # R forgets a scaling inside another function, and a scaling's own arguments.
  if (!grepl("scale", text)) {
    new_model_frame <- model.frame(terms(frame), new, xlev = .getXlevels(terms(frame), frame))
    result$new <- columns(model.matrix(terms(frame), new_model_frame))
  }
  result
}
to_json <- function(value) {
  jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(11), null = "null", dataframe = "columns")
}
cases <- vapply(formulas, function(text) to_json(build_case(text)), "")
opening_lines <- c(
  paste0('{"seen":', to_json(training_frame), ","),
  paste0('"new":', to_json(new), ',"cases":[')
)
writeLines(c(opening_lines, paste(cases, collapse = ",\n"), "]}"), "model_matrix.json")
