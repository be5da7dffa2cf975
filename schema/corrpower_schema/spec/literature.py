"""The works that a methods section cites."""

import re


def citation(reference: str) -> str:
    """Such as "Best & Roberts, 1975", for an entry in APA style. Any other is cited whole."""
    if not (head := re.match(r"(.+?) \((\d{4}\w?)\)", reference)):
        return reference
    names = re.findall(r"(?:^|\., (?:& )?)([^,]+),(?= )", head[1]) or [head[1]]
    return f"{' & '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {head[2]}"


BERGSMA_DASSIOS = (
    "Bergsma, W., & Dassios, A. (2014). A consistent test of independence based on a sign "
    "covariance related to Kendall's tau. Bernoulli, 20(2), 1006-1028."
)
BEST_ROBERTS = (
    "Best, D. J., & Roberts, D. E. (1975). Algorithm AS 89: The upper tail probabilities of "
    "Spearman's rho. Applied Statistics, 24(3), 377-379."
)
BISHARA_HITTNER = (
    "Bishara, A. J., & Hittner, J. B. (2012). Testing the significance of a correlation with "
    "nonnormal data: Comparison of Pearson, Spearman, transformation, and resampling approaches. "
    "Psychological Methods, 17(3), 399-417."
)
BONETT_WRIGHT = (
    "Bonett, D. G., & Wright, T. A. (2000). Sample size requirements for estimating Pearson, "
    "Kendall and Spearman correlations. Psychometrika, 65(1), 23-28."
)
BRADLEY = (
    "Bradley, J. V. (1978). Robustness? British Journal of Mathematical and Statistical "
    "Psychology, 31(2), 144-152."
)
CHATTERJEE = (
    "Chatterjee, S. (2021). A new coefficient of correlation. Journal of the American Statistical "
    "Association, 116(536), 2009-2022."
)
DICICCIO_ROMANO = (
    "DiCiccio, C. J., & Romano, J. P. (2017). Robust permutation tests for correlation and "
    "regression coefficients. Journal of the American Statistical Association, 112(519), 1211-1220."
)
EFRON = (
    "Efron, B. (1987). Better bootstrap confidence intervals. Journal of the American Statistical "
    "Association, 82(397), 171-185."
)
FIELLER = (
    "Fieller, E. C., Hartley, H. O., & Pearson, E. S. (1957). Tests for rank correlation "
    "coefficients. I. Biometrika, 44(3/4), 470-481."
)
GRETTON = (
    "Gretton, A., Fukumizu, K., Teo, C. H., Song, L., Schölkopf, B., & Smola, A. J. (2007). A "
    "kernel statistical test of independence. Advances in Neural Information Processing Systems, "
    "585-592."
)
HELLER = (
    "Heller, R., Heller, Y., & Gorfine, M. (2013). A consistent multivariate test of association "
    "based on ranks of distances. Biometrika, 100(2), 503-510."
)
HOEFFDING = (
    "Hoeffding, W. (1948). A non-parametric test of independence. The Annals of Mathematical "
    "Statistics, 19(4), 546-557."
)
KENDALL = "Kendall, M. G. (1938). A new measure of rank correlation. Biometrika, 30(1/2), 81-93."
MOON = (
    "Moon, Y.-I., Rajagopalan, B., & Lall, U. (1995). Estimation of mutual information using "
    "kernel density estimators. Physical Review E, 52(3), 2318-2321."
)
MORRIS = (
    "Morris, T. P., White, I. R., & Crowther, M. J. (2019). Using simulation studies to evaluate "
    "statistical methods. Statistics in Medicine, 38(11), 2074-2102."
)
PEARSON = (
    "Pearson, K. (1895). Note on regression and inheritance in the case of two parents. "
    "Proceedings of the Royal Society of London, 58, 240-242."
)
PHIPSON_SMYTH = (
    "Phipson, B., & Smyth, G. K. (2010). Permutation p-values should never be zero: Calculating "
    "exact p-values when permutations are randomly drawn. Statistical Applications in Genetics "
    "and Molecular Biology, 9(1), Article 39."
)
SPEARMAN = (
    "Spearman, C. (1904). The proof and measurement of association between two things. The "
    "American Journal of Psychology, 15(1), 72-101."
)
SZEKELY = (
    "Székely, G. J., Rizzo, M. L., & Bakirov, N. K. (2007). Measuring and testing dependence by "
    "correlation of distances. The Annals of Statistics, 35(6), 2769-2794."
)
WAND_JONES = "Wand, M. P., & Jones, M. C. (1995). Kernel smoothing. Chapman and Hall."
WILCOX_BEND = (
    "Wilcox, R. R. (1994). The percentage bend correlation coefficient. Psychometrika, 59(4), "
    "601-616."
)
WILCOX_WINSORIZED = (
    "Wilcox, R. R. (1993). Some results on a Winsorized correlation coefficient. British Journal "
    "of Mathematical and Statistical Psychology, 46(2), 339-349."
)
WILSON = (
    "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association, 22(158), 209-212."
)
