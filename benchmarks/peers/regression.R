# Times cv.glmnet and susie. Usage: Rscript regression.R FOLDER n p n_test n_responses family method...
# FOLDER holds X, Y and X_test as column-major doubles; each method leaves its answers there.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
size <- as.integer(arguments[2:5])
load_matrix <- function(name, rows, columns) matrix(readBin(file.path(folder, name), "double", rows * columns), rows)
X <- load_matrix("X", size[1], size[2])
Y <- load_matrix("Y", size[1], size[4])
X_test <- load_matrix("X_test", size[3], size[2])

family <- arguments[6]
responses <- if (family == "cox") list(survival::Surv(Y[, 1], Y[, 2])) else asplit(Y, 2)

penalised <- function(alpha) function(X, y) {
  glmnet::cv.glmnet(X, y, family = family, alpha = alpha, foldid = rep_len(1:10, nrow(X)))
}
methods <- list(
  lasso = penalised(1),
  elastic_net = penalised(0.5),
  ridge = penalised(0),
  susie = function(X, y) susieR::susie(X, y, L = if (size[4] > 1) 10 else min(20, ncol(X)))
)
for (name in arguments[-(1:6)]) {
  loadNamespace(if (name == "susie") "susieR" else "glmnet")  # Load the package before the clock starts.
  seconds <- system.time(fits <- lapply(responses, function(y) methods[[name]](X, if (family == "cox") y else c(y))))[["elapsed"]]
  predicted <- if (name != "susie") predict(fits[[1]], X_test, s = "lambda.min") else predict(fits[[1]], X_test)
  writeBin(c(seconds, predicted), file.path(folder, name))
  if (name == "susie") {
    sets <- sapply(fits, function(fit) paste(sapply(fit$sets$cs, function(set) paste(set - 1, collapse = ",")), collapse = " "))
    writeLines(sets, file.path(folder, "sets"))
  }
}
