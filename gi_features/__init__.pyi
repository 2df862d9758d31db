from .descriptors.base import Descriptor as Descriptor
from .descriptors.base import GreyDescriptor as GreyDescriptor
from .descriptors.glcm import cooccurrence_matrices as cooccurrence_matrices
from .descriptors.lbp import lbp_codes as lbp_codes
from .descriptors.ltp import ltp_codes as ltp_codes
from .errors import InputError as InputError
from .extraction.describe import describe as describe
from .extraction.extractor import FeatureExtractor as FeatureExtractor
from .extraction.registry import list_descriptors as list_descriptors
from .extraction.registry import make_descriptor as make_descriptor
from .extraction.registry import register_descriptor as register_descriptor
from .io.datasets import load_dataset as load_dataset
from .io.images import read_image as read_image
from .io.images import read_mask as read_mask
from .learn.ga_boost import GABoostClassifier as GABoostClassifier
from .learn.network import NetworkClassifier as NetworkClassifier
from .learn.selection import GAFeatureSelector as GAFeatureSelector
from .learn.treenet import TreeNetClassifier as TreeNetClassifier
from .learn.voting import HeterogeneousVotingClassifier as HeterogeneousVotingClassifier
from .model.loading import load_model as load_model
from .model.saving import save_model as save_model
from .preprocess.color import convert_color as convert_color
from .preprocess.field_of_view import FieldOfView as FieldOfView
from .preprocess.frame import Frame as Frame
from .preprocess.reflections import RemoveReflections as RemoveReflections
from .preprocess.working_size import WorkingSize as WorkingSize

__version__: str
