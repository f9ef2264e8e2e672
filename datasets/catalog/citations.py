"""The papers that the catalog's cohorts come from, and terms that several cohorts share."""

TCGA_TERMS = "TCGA open-access data: acknowledge the TCGA Research Network."
PORPOISE_TERMS = "Omics: GPL-3.0, for non-commercial academic use."

BACH = (
    "Aresta et al. BACH: Grand challenge on breast cancer histology images. Medical Image "
    "Analysis, 2019."
)
BAYESSUR = (
    "Zhao et al. BayesSUR: An R package for high-dimensional multivariate Bayesian variable and "
    "covariance selection in linear regression. Journal of Statistical Software, 2021."
)
BRCA_M2C = (
    "Abousamra et al. Multi-class cell detection using spatial context representation. ICCV, 2021."
)
BREAKHIS = (
    "Spanhol, Oliveira, Petitjean and Heutte. A dataset for breast cancer histopathological image "
    "classification. IEEE Transactions on Biomedical Engineering, 2016."
)
CURTIS = (
    "Curtis et al. The genomic and transcriptomic architecture of 2,000 breast tumours reveals "
    "novel subgroups. Nature, 2012."
)
GARNETT = (
    "Garnett et al. Systematic identification of genomic markers of drug sensitivity in cancer "
    "cells. Nature, 2012."
)
GLAAB = (
    "Glaab, Bacardit, Garibaldi and Krasnogor. Using rule-based machine learning for candidate "
    "disease gene prioritization and sample classification of cancer gene expression data. "
    "PLoS ONE, 2012."
)
GLAS = (
    "Sirinukunwattana et al. Gland segmentation in colon histology images: The GlaS challenge "
    "contest. Medical Image Analysis, 2017. Sirinukunwattana, Snead and Rajpoot. A stochastic "
    "polygons model for glandular structures in colon histology images. IEEE Transactions on "
    "Medical Imaging, 2015."
)
GPMKL = (
    "Sun, Li, Tang and Wang. Integrating genomic data and pathological images to effectively "
    "predict breast cancer clinical outcome. Computer Methods and Programs in Biomedicine, 2018."
)
LSCDFS = (
    "Zhang, Li, He and Wang. LSCDFS-MKL: A multiple kernel based method for lung squamous cell "
    "carcinomas disease-free survival prediction with pathological and genomic data. Journal of "
    "Biomedical Informatics, 2019."
)
MDNNMD = (
    "Sun, Wang and Li. A multimodal deep neural network for human breast cancer prognosis "
    "prediction by integrating multi-dimensional data. IEEE/ACM Transactions on Computational "
    "Biology and Bioinformatics, 2019."
)
MIAS = (
    "Suckling et al. The Mammographic Image Analysis Society digital mammogram database. "
    "International Congress Series 1069, 1994."
)
PEREIRA = (
    "Pereira et al. The somatic mutation profiles of 2,433 breast cancers refine their genomic "
    "and transcriptomic landscapes. Nature Communications, 2016."
)
PORPOISE = (
    "Chen et al. Pan-cancer integrative histology-genomic analysis via multimodal deep learning. "
    "Cancer Cell, 2022."
)
ROYSTON = (
    "Royston and Altman. External validation of a Cox prognostic model: principles and methods. "
    "BMC Medical Research Methodology, 2013."
)
SINGH = (
    "Singh et al. Gene expression correlates of clinical prostate cancer behavior. Cancer Cell, "
    "2002."
)
TCGA_OUTCOMES = (
    "Liu et al. An integrated TCGA pan-cancer clinical data resource to drive high-quality "
    "survival outcome analytics. Cell, 2018."
)
TCGA_OVARIAN = (
    "The Cancer Genome Atlas Research Network. Integrated genomic analyses of ovarian carcinoma. "
    "Nature, 2011."
)
WDBC = (
    "Street, Wolberg and Mangasarian. Nuclear feature extraction for breast tumor diagnosis. "
    "IS&T/SPIE International Symposium on Electronic Imaging, 1993."
)
