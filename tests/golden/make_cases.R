# Writes the golden cases: generated tables, and what rpart makes of them.
# Run it in this folder with `Rscript make_cases.R`. It needs the packages rpart and jsonlite.
library(rpart)
library(jsonlite)

describe_split <- function(fit, row, is_surrogate) {
  s <- fit$splits[row, ]
  name <- rownames(fit$splits)[row]
  where <- if (abs(s[["ncat"]]) == 1) {
    list(threshold = s[["index"]], left = if (s[["ncat"]] < 0) "<" else ">=")
  } else {
    list(levels = paste(c("L", "-", "R")[fit$csplit[s[["index"]], 1:s[["ncat"]]]], collapse = ""))
  }
  merit <- if (is_surrogate) {
    list(agree = s[["improve"]], adj = s[["adj"]])
  } else {
    list(improve = s[["improve"]])
  }
  c(list(var = name, count = s[["count"]]), where, merit)
}

describe_nodes <- function(fit) {
  frame <- fit$frame
  is_split <- frame$var != "<leaf>"
  first <- cumsum(c(1, is_split + frame$ncompete + frame$nsurrogate))
  lapply(seq_len(nrow(frame)), function(i) {
    node <- c(id = node_ids(fit)[i], frame[i, c("n", "wt", "dev", "yval", "complexity")])
    if (!is_split[i]) return(node)
    competitors <- first[i] + seq_len(frame$ncompete[i])
    surrogates <- first[i] + frame$ncompete[i] + seq_len(frame$nsurrogate[i])
    c(node, list(
      split = describe_split(fit, first[i], FALSE),
      competitors = lapply(competitors, describe_split, fit = fit, is_surrogate = FALSE),
      surrogates = lapply(surrogates, describe_split, fit = fit, is_surrogate = TRUE)
    ))
  })
}

describe_feature <- function(name, table) {
  x <- table[[name]]
  if (!is.factor(x)) return(list(name = name, type = "numeric"))
  list(name = name, type = if (is.ordered(x)) "ordered" else "categorical", levels = levels(x))
}

node_ids <- function(fit) as.integer(rownames(fit$frame))

nodes_reached <- function(fit, rows) {
  fit$frame$yval <- node_ids(fit)
  unname(predict(fit, rows))
}

# The first row with each feature missing in turn, and with the root's feature on its threshold.
make_probes <- function(fit, X) {
  probes <- X[rep(1, ncol(X) + 1), ]
  for (j in seq_len(ncol(X))) probes[j, j] <- NA
  root <- describe_split(fit, 1, FALSE)
  if (!is.null(root$threshold)) probes[ncol(X) + 1, root$var] <- root$threshold
  reached <- nodes_reached(fit, probes)
  lapply(seq_along(reached), function(i) list(x = unname(as.list(probes[i, ])), node = reached[i]))
}

write_case <- function(name, X, y, w = NULL) {
  table <- cbind(X, y = round(y, 2))
  table$w <- w
  write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE, na = "")
  n_train <- 150
  folds <- sample(rep_len(1:5, n_train))
  train <- table[1:n_train, ]
  fit <- rpart(reformulate(names(X), "y"), train, weights = train$w, xval = folds)
  small <- prune(fit, cp = 0.05)
  cptable <- setNames(as.data.frame(fit$cptable), c("CP", "nsplit", "rel_error", "xerror", "xstd"))
  case <- list(
    made_with = paste0("rpart ", packageVersion("rpart"), ", R ", getRversion()),
    data = paste0(name, ".csv"), target = "y", weights = if (!is.null(w)) "w", n_train = n_train,
    features = lapply(names(X), describe_feature, table = X),
    control = fit$control[names(fit$control) != "xval"], folds = folds,
    cptable = as.list(cptable), cv_safe_rows = nrow(cptable), ties = list(), fit_differs = list(),
    nodes = describe_nodes(fit), importance = as.list(fit$variable.importance),
    pred_node = nodes_reached(fit, X), probes = make_probes(fit, X),
    pruned = list(list(
      cp = 0.05, leaves = node_ids(small)[small$frame$var == "<leaf>"],
      importance = as.list(small$variable.importance)
    ))
  )
  json <- toJSON(case, auto_unbox = TRUE, digits = I(15), null = "null", na = "null")
  writeLines(json, paste0(name, ".json"))
}

# With these seeds, none of the differences listed in docs/rpart.md arises.
n <- 180
numbers <- function() round(runif(n, 0, 10), 2)
with_gaps <- function(x) replace(x, runif(n) < 0.15, NA)

set.seed(1)
X <- data.frame(a = numbers(), b = numbers(), c = numbers())
write_case("numbers", X, 3 * sin(X$a) + 0.1 * X$a * X$b + rnorm(n))

set.seed(1)
X <- data.frame(
  soil = factor(sample(c("chalk", "clay", "loam", "peat", "sand", "silt"), n, TRUE)),
  shade = ordered(sample(1:4, n, TRUE), labels = c("none", "light", "half", "full")),
  rain = numbers()
)
write_case("categories", X, c(0, 5, 2, 7, 1, 4)[X$soil] - as.integer(X$shade) + X$rain / 2 + rnorm(n))

set.seed(2)
height <- numbers()
X <- data.frame(
  height = with_gaps(height),
  girth = with_gaps(round(height + rnorm(n), 2)),
  form = with_gaps(cut(height + rnorm(n), 3, labels = c("bush", "pole", "tree"))),
  age = numbers()
)
write_case("gaps_and_weights", X, height^2 / 10 + X$age / 2 + rnorm(n), round(runif(n, 0.5, 3), 3))
