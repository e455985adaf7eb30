# Simulates patients.csv and writes what survival, metafor and sandwich compute. Run it in this folder.
library(survival)
library(metafor)
set.seed(1)

n <- 90
grade <- sample(0:2, n, replace = TRUE)
score <- round(grade + rnorm(n), 2)
d <- data.frame(
  grade, score,
  rival = round(0.5 * score + rnorm(n)),  # With ties.
  patient = sample(60, n, replace = TRUE),
  time = floor(rexp(n, 0.15 * exp(0.4 * score))),  # With ties, and times of 0.
  event = rbinom(n, 1, 0.6)
)
write.csv(d, "patients.csv", row.names = FALSE)

rows <- list()
cox <- function(formula) summary(coxph(formula, d))$conf.int[1, c(1, 3, 4)]
rows$hazard_ratio <- cox(Surv(time, event) ~ scale(score))
rows$hazard_ratio_within <- cox(Surv(time, event) ~ scale(score) + strata(grade))

# R's variance is the sum of squared influences. Ours has n - 1 patients in place of n, and a t.
k <- length(unique(d$patient))
around <- function(value, error) value + c(0, -1, 1) * qt(0.975, k - 1) * error
ours <- concordance(grade ~ score, d, influence = 1)
theirs <- concordance(grade ~ rival, d, influence = 1)
variance <- sum(rowsum(ours$dfbeta - theirs$dfbeta, d$patient)^2)
rows$difference <- around(coef(ours) - coef(theirs), sqrt(variance * k / (k - 1)))

# The stated log odds of grade 1 or higher, and of grade 2, are 2 * score - 1 and 2 * score - 3.
cuts <- rbind(
  data.frame(above = grade >= 1, stated = 2 * score - 1, cut = "1", patient = d$patient),
  data.frame(above = grade >= 2, stated = 2 * score - 3, cut = "2", patient = d$patient)
)
fit <- glm(above ~ 0 + stated + cut, binomial, cuts, epsilon = 1e-12)
robust <- sandwich::vcovCL(fit, cuts$patient, type = "HC1")
rows$slope <- around(coef(fit)[[1]], sqrt(robust[1, 1]))

errors <- c(0.10, 0.15, 0.12, 0.20)
meta <- function(effects, test) {
  fit <- rma(effects, sei = errors, method = "PM", test = test, control = list(tol = 1e-10))
  c(fit$beta, fit$ci.lb, fit$ci.ub)
}
rows$unlike_cohorts <- meta(c(0.1, 0.7, 0.35, 0.9), "knha")
rows$like_cohorts <- meta(c(0.40, 0.42, 0.39, 0.41), "z")

values <- do.call(rbind, rows)
colnames(values) <- c("value", "low", "high")
write.csv(values, "values.csv")

middle <- d[grade == 1, ]
curves <- summary(survfit(Surv(time, event) ~ I(score > median(score)), middle))
half <- ifelse(grepl("TRUE", curves$strata), "higher", "lower")
write.csv(data.frame(half, time = curves$time, free = curves$surv), "curves.csv", row.names = FALSE)
start <- summary(survfit(Surv(time, event) ~ I(score > median(score)), middle), c(0, 5, 10), extend = TRUE)
write.csv(data.frame(time = start$time, at_risk = start$n.risk), "at_risk.csv", row.names = FALSE)
